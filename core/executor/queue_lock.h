#ifndef WEFT_CORE_EXECUTOR_QUEUE_LOCK_H_
#define WEFT_CORE_EXECUTOR_QUEUE_LOCK_H_

#include <cstddef>
#include <mutex>

#include "absl/base/attributes.h"
#include "weft/thread/spin.h"

namespace weft::internal {

// An emptied queue keeps no more room than this, whatever a rare flood needed.
constexpr size_t kMaxKeptSlots = 1 << 16;

// Holds the lock of a queue, which is only ever held for nanoseconds.
class QueueLock {
 public:
  explicit QueueLock(std::mutex& mutex) : mutex_(mutex) {
    if (!mutex_.try_lock()) LockLater();
  }
  QueueLock(const QueueLock&) = delete;
  QueueLock& operator=(const QueueLock&) = delete;
  ~QueueLock() { mutex_.unlock(); }

 private:
  ABSL_ATTRIBUTE_NOINLINE void LockLater() {
    BackOff();
    mutex_.lock();
  }

  std::mutex& mutex_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_QUEUE_LOCK_H_
