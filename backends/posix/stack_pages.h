// The pages of a stack while it has a thread: bringing them in as the thread
// begins, and freeing those that are not worth keeping as it ends.

#ifndef WEFT_BACKENDS_POSIX_STACK_PAGES_H_
#define WEFT_BACKENDS_POSIX_STACK_PAGES_H_

#include <cstddef>

#include "weft/backends/posix/stack.h"

namespace weft::backend::posix {

// No more than this is kept of any one stack.
constexpr size_t kMaxKeptBytes = 9 << 20;

// Before a thread is started on `stack`. Sets callbacks with which that thread
// prefaults and trims its own stack. If stacks are being protected, the thread
// makes only the calls that it must, because they would hold up each mprotect.
void PrepareForThread(Stack& stack, bool stacks_are_protected);

// After that thread has gone, or failed to start. Frees the pages below the top
// `stack.resident` bytes, or returns false if they are locked in memory.
bool SettleAfterThread(Stack& stack);

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_STACK_PAGES_H_
