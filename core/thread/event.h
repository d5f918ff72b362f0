// Waiting for other threads. weft's waits are built on the standard library's
// mutex and condition variable; weft/shared/fork_safe.h says why.

#ifndef WEFT_CORE_THREAD_EVENT_H_
#define WEFT_CORE_THREAD_EVENT_H_

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "absl/time/time.h"
#include "weft/base/countdown.h"
#include "weft/seam/cancellation.h"

namespace weft::internal {

// Waits on `changed` until `done()` or the timeout, which may have any value.
// Returns the last answer of `done`. It is not a cancellation point.
template <typename Predicate>
bool Await(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
           Predicate done, absl::Duration timeout = absl::InfiniteDuration()) {
  const backend::NoCancellation no_cancellation;
  if (timeout == absl::InfiniteDuration()) {
    changed.wait(lock, done);
    return true;
  }
  const Countdown countdown(timeout);
  while (!done()) {
    const absl::Duration left = std::min(countdown.left(), absl::Hours(1));
    if (left <= absl::ZeroDuration()) return false;
    changed.wait_for(lock, absl::ToChronoNanoseconds(left));
  }
  return true;
}

// Something that happens once, and that one thread at a time waits for. It is a
// single word. Whoever sees it set also sees what was written before Set, and
// may destroy it at once.
class Event {
 public:
  bool is_set() const { return state_.load(std::memory_order_acquire) == this; }

  void Set() {
    void* const sleeper = state_.exchange(this, std::memory_order_acq_rel);
    if (sleeper != nullptr) Wake(sleeper);
  }
  // Quicker, for an event that no other thread can see.
  void SetUnshared() { state_.store(this, std::memory_order_relaxed); }

  // These spin for a moment, and then sleep.
  void Wait() { WaitFor(absl::InfiniteDuration()); }
  bool WaitFor(absl::Duration timeout);

 private:
  static void Wake(void* sleeper);

  // Null at first, then the sleeping waiter if there is one, and `this` once
  // the event is set.
  std::atomic<void*> state_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_EVENT_H_
