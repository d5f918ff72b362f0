// The tasks that one worker's tasks have submitted.
//
// This is Chase and Lev's deque: the owner works at the back with no lock, and
// others take from the front. They do hold a lock, so that the owner can grow
// the array and free the old one at once.
//
// To pop, the owner lowers `back_` and then reads `front_`; a thief reads them
// the other way round. Both are sequentially consistent, so they can want the
// same task only if it is the last, and a compare-exchange settles that.
// Raising `back_` publishes a slot, and takes part in the protocol of
// idle_workers.h.

#ifndef WEFT_CORE_EXECUTOR_OWN_QUEUE_H_
#define WEFT_CORE_EXECUTOR_OWN_QUEUE_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "weft/executor/queue_lock.h"
#include "weft/executor/task.h"

namespace weft::internal {

class alignas(64) OwnQueue {
 public:
  size_t size() const {
    const int64_t front = front_;
    return static_cast<size_t>(std::max<int64_t>(back_ - front, 0));
  }

  // For the owner -------------------------------------------------------------

  void Push(Task* task) {
    const int64_t back = back_;
    if (static_cast<size_t>(back - front_) == slots_.size()) Grow();
    Slot(back).store(task, std::memory_order_relaxed);
    back_ = back + 1;
  }

  // Only to compare: a thief may have it by now.
  const Task* PeekNewest() {
    return Slot(back_ - 1).load(std::memory_order_relaxed);
  }

  Task* PopNewest() {
    const int64_t back = back_ - 1;
    if (back < front_) return nullptr;
    back_ = back;
    int64_t front = front_;
    Task* const task = Slot(back).load(std::memory_order_relaxed);
    if (front < back) return task;
    const bool has_won =
        front == back && front_.compare_exchange_strong(front, back + 1);
    back_ = back + 1;
    return has_won ? task : nullptr;
  }

  // Each takes that end's task only if `wanted` accepts it.
  Task* PopNewestIf(bool (*wanted)(Task*)) {
    const std::lock_guard no_thieves(mutex_);
    return size() > 0 && wanted(Slot(back_ - 1)) ? PopNewest() : nullptr;
  }
  Task* PopOldestIf(bool (*wanted)(Task*)) {
    const std::lock_guard no_thieves(mutex_);
    return size() > 0 && wanted(Slot(front_)) ? Slot(front_++).load() : nullptr;
  }

  // For anyone ----------------------------------------------------------------

  Task* PopOldest() {
    if (size() == 0) return nullptr;
    const QueueLock lock(mutex_);
    int64_t front = front_;
    if (front >= back_) return nullptr;
    Task* const task = Slot(front).load(std::memory_order_relaxed);
    return front_.compare_exchange_strong(front, front + 1) ? task : nullptr;
  }

 private:
  using Slots = std::vector<std::atomic<Task*>>;

  std::atomic<Task*>& Slot(int64_t position) {
    return slots_[static_cast<size_t>(position) & (slots_.size() - 1)];
  }

  void Grow() {
    Slots grown(2 * slots_.size());
    const std::lock_guard no_thieves(mutex_);
    for (int64_t position = front_; position < back_; ++position) {
      grown[static_cast<size_t>(position) & (grown.size() - 1)].store(
          Slot(position), std::memory_order_relaxed);
    }
    slots_.swap(grown);
  }

  std::atomic<int64_t> front_ = 0;
  std::atomic<int64_t> back_ = 0;
  Slots slots_ = Slots(64);  // A power of two.
  std::mutex mutex_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_OWN_QUEUE_H_
