// Where threads wait for something that workers bring about: room in a full
// queue, or an idle pool.

#ifndef WEFT_CORE_EXECUTOR_WAITING_ROOM_H_
#define WEFT_CORE_EXECUTOR_WAITING_ROOM_H_

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "weft/thread/parker.h"
#include "weft/thread/spin.h"

namespace weft::internal {

// A waiter counts itself and then tests its condition. A worker changes that
// condition and then reads the count. Both are sequentially consistent, so one
// sees the other. While nobody waits, workers only read.
class alignas(64) WaitingRoom {
 public:
  // Returns false if time runs out first.
  bool WaitFor(absl::FunctionRef<bool()> condition, absl::Duration timeout) {
    if (timeout <= absl::ZeroDuration()) return condition();
    if (SpinUntil(condition)) return true;
    std::unique_lock lock(mutex_);
    ++waiters_;
    const bool holds = Await(changed_, lock, condition, timeout);
    --waiters_;
    return holds;
  }

  bool has_waiters() const { return waiters_ > 0; }

  void WakeOne() {
    AwaitWaiters();
    changed_.notify_one();
  }
  void WakeAll() {
    AwaitWaiters();
    changed_.notify_all();
  }

 private:
  // After this, each waiter either sleeps or has yet to test its condition.
  void AwaitWaiters() { const std::lock_guard lock(mutex_); }

  std::atomic<int> waiters_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_WAITING_ROOM_H_
