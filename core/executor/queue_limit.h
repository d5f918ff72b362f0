#ifndef WEFT_CORE_EXECUTOR_QUEUE_LIMIT_H_
#define WEFT_CORE_EXECUTOR_QUEUE_LIMIT_H_

#include <atomic>
#include <cstddef>
#include <stop_token>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "weft/backend.h"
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
    const backend::NoCancellation no_cancellation;
    const absl::MutexLock lock(&mutex_);
    ++blocked_;
    bool has_room = TryAcquire();
    for (bool is_late = false; !has_room && !is_late && !stop.stop_requested();
         has_room = TryAcquire()) {
      is_late = changed_.WaitWithDeadline(&mutex_, deadline);
    }
    --blocked_;
    return has_room;
  }

  // Takes room even if there is none.
  void Exceed() { ++count_; }

  void Release() {
    if (--count_ >= max_ || blocked_ == 0) return;
    const absl::MutexLock lock(&mutex_);
    changed_.Signal();
  }

  void WakeAll() {
    const absl::MutexLock lock(&mutex_);
    changed_.SignalAll();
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
  absl::Mutex mutex_;
  absl::CondVar changed_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_QUEUE_LIMIT_H_
