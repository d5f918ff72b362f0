#ifndef WEFT_CORE_EXECUTOR_QUEUE_LIMIT_H_
#define WEFT_CORE_EXECUTOR_QUEUE_LIMIT_H_

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <stop_token>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/thread/event.h"
#include "weft/thread/spin.h"

namespace weft::internal {

// Back-pressure: counts the queued tasks of a pool that has a limit.
//
// A producer counts itself blocked and then reads the count; a worker lowers
// the count and then looks for blocked producers. Both are sequentially
// consistent, so one sees the other.
class alignas(64) QueueLimit {
 public:
  explicit QueueLimit(size_t max) : max_(max) {}

  size_t count() const { return count_; }

  // Waits for room and takes it. False at the deadline, or once stopped.
  bool Acquire(absl::Time deadline, const std::stop_source& stop) {
    if (TryAcquire()) return true;
    if (SpinUntil([this] { return TryAcquire(); })) return true;
    std::unique_lock lock(mutex_);
    ++blocked_;
    bool has_room = false;
    const auto may_stop_waiting = [&] {
      has_room = TryAcquire();
      return has_room || stop.stop_requested();
    };
    // In slices, in case someone sets the clock.
    while (!Await(changed_, lock, may_stop_waiting,
                  std::min(deadline - absl::Now(), absl::Seconds(10))) &&
           absl::Now() < deadline) {
    }
    --blocked_;
    return has_room;
  }

  // Takes room even if there is none.
  void Exceed() { ++count_; }

  void Release() {
    if (--count_ >= max_ || blocked_ == 0) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_one();
  }

  void WakeAll() {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

 private:
  bool TryAcquire() {
    size_t count = count_;
    while (count < max_ && !count_.compare_exchange_weak(count, count + 1)) {
    }
    return count < max_;
  }

  const size_t max_;
  std::atomic<size_t> count_ = 0;
  std::atomic<int> blocked_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_QUEUE_LIMIT_H_
