// What the process's limits mean for stacks that no thread is using.

#ifndef WEFT_BACKENDS_POSIX_MEMORY_LIMITS_H_
#define WEFT_BACKENDS_POSIX_MEMORY_LIMITS_H_

#include <cstddef>

namespace weft::backend::posix {

// True if mapping a stack can make some other allocation fail: under RLIMIT_AS,
// RLIMIT_DATA or strict overcommit, or with 32 bits.
bool AddressSpaceIsScarce();

// True if the process is allowed to lock more than `bytes` in memory, or could
// allow itself. mlockall makes every writable page resident.
bool MayLockMoreThan(size_t bytes);

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_MEMORY_LIMITS_H_
