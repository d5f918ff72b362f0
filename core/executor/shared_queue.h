// Tasks from outside the pool, in the order that they came.
//
// Producers and workers have a list and a lock each. When the workers' runs out
// they swap it for the producers', so the two sides meet once for each batch.
// The sizes can be read without a lock: see idle_workers.h for their order.

#ifndef WEFT_CORE_EXECUTOR_SHARED_QUEUE_H_
#define WEFT_CORE_EXECUTOR_SHARED_QUEUE_H_

#include <atomic>
#include <cstddef>
#include <mutex>
#include <vector>

#include "absl/base/prefetch.h"
#include "weft/executor/queue_lock.h"
#include "weft/executor/task.h"
#include "weft/thread/spin.h"

namespace weft::internal {

class SharedQueue {
 public:
  // A swap raises the second before it clears the first, so this order can
  // count tasks twice but never miss them.
  size_t size() const {
    const size_t newer = inbox_.size;
    return newer + ready_.size;
  }

  const Arrivals& arrivals() const { return inbox_.arrivals; }

  // Returns false once closed. Otherwise calls `then`, after the task is
  // counted but before anyone can take it.
  template <typename F>
  bool Push(Task* task, F then) {
    const QueueLock lock(inbox_.mutex);
    if (is_closed_) return false;
    inbox_.tasks.push_back(task);
    inbox_.size = inbox_.tasks.size();
    inbox_.arrivals.Add();
    then();
    return true;
  }

  // Returns null if there is none. `batch` is the size of the caller's last
  // swap, and is set by another.
  Task* Pop(size_t& batch) {
    // The workers' side first, to keep off the producers' cache line. A miss
    // during a swap is harmless, as a worker asks size() before it sleeps.
    if (ready_.size == 0 && size() == 0) return nullptr;
    // Or a stream would be taken in ever smaller batches.
    if (ready_.size == 0 && batch >= kGoodBatch && inbox_.size < kGoodBatch)
      Linger(arrivals());
    const QueueLock lock(ready_.mutex);
    if (ready_.size == 0) {
      ready_.tasks.clear();
      const std::lock_guard producers(inbox_.mutex);
      if (inbox_.tasks.empty()) return nullptr;
      ready_.tasks.swap(inbox_.tasks);
      ready_.size = ready_.tasks.size();
      batch = ready_.tasks.size();
      inbox_.size = 0;
    }
    const size_t left = ready_.size;
    // Release is enough: a size that reads too large only costs a look.
    ready_.size.store(left - 1, std::memory_order_release);
    Task** const next = &ready_.tasks[ready_.tasks.size() - left];
    if (left > kPrefetchAhead) {
      const auto* const soon = reinterpret_cast<char*>(next[kPrefetchAhead]);
      absl::PrefetchToLocalCacheForWrite(soon);
      absl::PrefetchToLocalCacheForWrite(soon + 63);
    }
    Task* const task = *next;
    if (left == 1 && ready_.tasks.capacity() > kMaxKeptSlots)
      std::vector<Task*>().swap(ready_.tasks);
    return task;
  }

  bool CloseIfEmpty() {
    const std::lock_guard lock(inbox_.mutex);
    is_closed_ = inbox_.tasks.empty();
    return is_closed_;
  }

 private:
  static constexpr size_t kPrefetchAhead = 4;
  static constexpr size_t kGoodBatch = 16;

  struct alignas(64) Side {
    std::mutex mutex;
    std::vector<Task*> tasks;
    std::atomic<size_t> size = 0;  // How many of the last are still queued.
    Arrivals arrivals;
  };

  Side inbox_;
  bool is_closed_ = false;  // Under the inbox's lock.
  Side ready_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_SHARED_QUEUE_H_
