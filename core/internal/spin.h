// Brief waits that do not sleep. None happens where the caller has one CPU.

#ifndef WEFT_CORE_INTERNAL_SPIN_H_
#define WEFT_CORE_INTERNAL_SPIN_H_

#include <chrono>

#include "absl/functional/function_ref.h"

namespace weft::internal {

// Polls `done` for about as long as a sleep and a wake-up would take. Returns
// its last answer.
bool SpinUntil(absl::FunctionRef<bool()> done);

// Gives a busy producer a moment to fill its queue. Taking each item as it
// comes would move the queue between the CPUs' caches every time.
void Linger(std::chrono::microseconds time = std::chrono::microseconds(4));

}  // namespace weft::internal

#endif  // WEFT_CORE_INTERNAL_SPIN_H_
