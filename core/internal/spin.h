// Brief waits, of microseconds. None happens where the caller has one CPU.

#ifndef WEFT_CORE_INTERNAL_SPIN_H_
#define WEFT_CORE_INTERNAL_SPIN_H_

#include "absl/functional/function_ref.h"

namespace weft::internal {

// Polls `done` for about as long as a sleep and a wake-up would take. Returns
// its last answer.
bool SpinUntil(absl::FunctionRef<bool()> done);

// Gives a busy producer a moment to fill its queue. Taking each item as it
// comes would move the queue between the CPUs' caches every time.
void Linger();

// For one who finds a queue's lock taken. If that happens again at once,
// another thread is streaming items through. Taking turns would be slower than
// either alone, so the caller stays away for longer and frees its CPU.
void BackOff();

}  // namespace weft::internal

#endif  // WEFT_CORE_INTERNAL_SPIN_H_
