// Where a wait sleeps that can be either ended or interrupted.

#ifndef WEFT_CORE_THREAD_WAKE_UP_H_
#define WEFT_CORE_THREAD_WAKE_UP_H_

#include <condition_variable>
#include <mutex>

#include "absl/time/time.h"
#include "weft/thread/parker.h"

namespace weft::internal {

class WakeUp {
 public:
  // The woken thread may destroy this object at once.
  void End() { Set(has_ended_); }
  void Interrupt() { Set(is_interrupted_); }

  // Returns false if time runs out first.
  bool AwaitEither(absl::Duration timeout) {
    std::unique_lock lock(mutex_);
    return Await(
        changed_, lock, [this] { return has_ended_ || is_interrupted_; },
        timeout);
  }
  void AwaitEnd() {
    std::unique_lock lock(mutex_);
    Await(changed_, lock, [this] { return has_ended_; });
  }

 private:
  void Set(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_ended_ = false;
  bool is_interrupted_ = false;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_WAKE_UP_H_
