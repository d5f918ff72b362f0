// How weft's threads sleep. It is built on the standard library's mutex and
// condition variable; weft/shared/fork_safe.h says why.

#ifndef WEFT_CORE_THREAD_PARKER_H_
#define WEFT_CORE_THREAD_PARKER_H_

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "absl/time/time.h"
#include "weft/base/countdown.h"
#include "weft/seam/cancellation.h"
#include "weft/shared/steady_wait.h"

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
    WaitUntil(
        changed, lock,
        std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(left));
  }
  return true;
}

// Where one thread sleeps. An Unpark that comes first ends the next Park.
class Parker {
 public:
  // Returns false if time runs out first.
  bool Park(absl::Duration timeout = absl::InfiniteDuration()) {
    std::unique_lock lock(mutex_);
    Await(changed_, lock, [this] { return is_unparked_; }, timeout);
    return std::exchange(is_unparked_, false);
  }

  // The caller must keep this object alive for the whole call.
  void Unpark() {
    mutex_.lock();
    is_unparked_ = true;
    mutex_.unlock();
    changed_.notify_one();
  }

  // Slower, but the woken thread may destroy this object at once.
  void UnparkForGood() {
    const std::lock_guard lock(mutex_);
    is_unparked_ = true;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_unparked_ = false;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_PARKER_H_
