// Guarded stacks, kept between threads with their pages still in place.
//
// Mapping a stack and faulting it in is most of what a thread costs. The cache
// holds at most 30 MiB of resident memory, even after mlockall, and at most
// 30 MiB of address space where that is scarce.

#ifndef WEFT_BACKENDS_POSIX_STACK_CACHE_H_
#define WEFT_BACKENDS_POSIX_STACK_CACHE_H_

#include <cstddef>

#include "weft/backends/posix/stack.h"

namespace weft::backend::posix {

// Returns a stack of at least `size` bytes, a multiple of the page size, or
// null if there is no room. Where stacks are left to libc, its base is null.
Stack* AcquireStack(size_t size);

// Takes back a stack that no thread can touch any more.
void RecycleStack(Stack* stack);

void UnmapCachedStacks();

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_STACK_CACHE_H_
