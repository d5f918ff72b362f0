#ifndef WEFT_CORE_EXECUTOR_QUEUE_LOCK_H_
#define WEFT_CORE_EXECUTOR_QUEUE_LOCK_H_

#include <cstddef>

#include "absl/base/attributes.h"
#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "weft/thread/spin.h"

namespace weft::internal {

// An emptied queue keeps no more room than this, whatever a rare flood needed.
constexpr size_t kMaxKeptSlots = 1 << 16;

// Holds the lock of a queue, which is only ever held for nanoseconds.
class ABSL_SCOPED_LOCKABLE QueueLock {
 public:
  explicit QueueLock(absl::Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
      : mutex_(mutex) {
    if (!mutex_.TryLock()) LockLater();
  }
  QueueLock(const QueueLock&) = delete;
  QueueLock& operator=(const QueueLock&) = delete;
  ~QueueLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  ABSL_ATTRIBUTE_NOINLINE void LockLater() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    BackOff();
    mutex_.Lock();
  }

  absl::Mutex& mutex_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_QUEUE_LOCK_H_
