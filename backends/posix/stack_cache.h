// Guarded stacks, kept between threads with their pages still in place.
//
// Mapping a stack and faulting it in is most of what a thread costs. The cache
// holds at most 31 MiB of resident memory, and at most 40 MiB of address space
// where that is scarce.

#ifndef WEFT_BACKENDS_POSIX_STACK_CACHE_H_
#define WEFT_BACKENDS_POSIX_STACK_CACHE_H_

#include <pthread.h>

#include <cstddef>
#include <optional>

#include "weft/internal/list.h"

namespace weft::backend::posix {

struct Stack {
  char* base = nullptr;  // The lowest byte; the guard lies below it.
  size_t size = 0;
  size_t resident = 0;  // The cache's count, while it is there.
  // Who runs on it, for the reaper. Empty if that thread was lost in a fork.
  std::optional<pthread_t> thread;
  internal::Link<Stack> link;  // In the cache, or with the reaper.
};
using Stacks = internal::List<Stack, &Stack::link>;

// Returns a stack of at least `size` bytes, a multiple of the page size, or
// null if there is no room. Where stacks are left to libc, its base is null.
Stack* AcquireStack(size_t size);

// Takes back a stack that no thread can touch any more.
void RecycleStack(Stack* stack);

// Frees the pages of `stack` that lie wholly below `address`.
bool DropPagesBelow(const Stack& stack, const void* address);

void UnmapCachedStacks();

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_STACK_CACHE_H_
