// Linking this replaces operator new with one that counts and can fail.

#ifndef WEFT_PLATFORM_TESTS_SUPPORT_ALLOCATIONS_H_
#define WEFT_PLATFORM_TESTS_SUPPORT_ALLOCATIONS_H_

#include <cstdint>

namespace weft::test {

// How many times the caller has allocated, since it last asked.
int64_t TakeAllocationCount();

// Blocks allocated and not freed, by all threads.
int64_t LiveAllocations();

// Lets the caller allocate `count` times, and fails the one after. Negative
// turns that off. Returns true if an earlier such failure is still to come.
bool FailAllocationAfter(int64_t count);

}  // namespace weft::test

#endif  // WEFT_PLATFORM_TESTS_SUPPORT_ALLOCATIONS_H_
