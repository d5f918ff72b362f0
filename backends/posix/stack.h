// Guarded stacks, and the system calls on their pages.

#ifndef WEFT_BACKENDS_POSIX_STACK_H_
#define WEFT_BACKENDS_POSIX_STACK_H_

#include <pthread.h>

#include <cstddef>
#include <optional>
#include <span>

#include "weft/backends/posix/current.h"
#include "weft/shared/list.h"

namespace weft::backend::posix {

// Wider than a page, so that a large frame does not step over it.
constexpr size_t kGuardBytes = 64 << 10;
// Only this much at the top of a stack is ever measured, or kept resident.
constexpr size_t kWindowBytes = 9 << 20;

struct Stack : ThreadEnds {
  char* top() const { return base + size; }

  char* base = nullptr;  // Just above the guard. Null if the stack is libc's.
  size_t size = 0;
  size_t resident = 0;  // At most. Zero if it has no pages, or is unmeasured.
  size_t guess = 0;     // How much Populate brought in for its present thread.
  // Who runs on it, for the reaper. Empty if that thread was lost in a fork.
  std::optional<pthread_t> thread;
  internal::Link<Stack> link;  // In the cache, or with the reaper.
};
using Stacks = internal::List<Stack, &Stack::link>;

// Maps address space that cannot be touched. Empty if there is no room.
std::span<char> Reserve(size_t bytes);
void Unreserve(std::span<char> space);

// Makes reserved `space` a guard and a stack, or returns null.
Stack* OpenStack(std::span<char> space);

// These make one system call for each run of neighbours, and reorder `stacks`.
void UnmapStacks(std::span<Stack*> stacks);
bool DropPages(std::span<Stack*> stacks);  // Fails if they are locked.

// Frees the pages that lie wholly below `address`. Fails if they are locked.
bool DropPagesBelow(const Stack& stack, const void* address);

// Sets `resident`.
void Measure(Stack& stack);

// For a stack with no pages, on its new thread. Brings in as many as the last
// such threads used, with one call and at half the cost of a fault for each.
void Populate(Stack& stack);

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_STACK_H_
