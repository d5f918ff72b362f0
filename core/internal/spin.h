#ifndef WEFT_CORE_INTERNAL_SPIN_H_
#define WEFT_CORE_INTERNAL_SPIN_H_

#include <chrono>
#include <thread>

#include "weft/backend.h"

namespace weft::internal {

// Polls `done` for about as long as a sleep and a wake-up would take, and not
// at all where the caller has one CPU. Returns its last answer.
template <typename Predicate>
bool SpinUntil(Predicate done) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kYieldAfter(2);
  constexpr std::chrono::microseconds kGiveUpAfter(50);
  if (done()) return true;
  if (!backend::MaySpin()) return false;
  const Clock::time_point start = Clock::now();
  while (!done()) {
    const Clock::duration spent = Clock::now() - start;
    if (spent > kGiveUpAfter) return false;
    // The awaited thread may be queued behind us on this very CPU.
    if (spent > kYieldAfter) std::this_thread::yield();
  }
  return true;
}

// Gives a busy producer a moment to fill its queue. Taking each item as it
// comes would move the queue between the CPUs' caches every time.
inline void Linger(
    std::chrono::microseconds time = std::chrono::microseconds(4)) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + time;
  SpinUntil([end] { return Clock::now() >= end; });
}

}  // namespace weft::internal

#endif  // WEFT_CORE_INTERNAL_SPIN_H_
