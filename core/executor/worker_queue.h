// The tasks that one worker's tasks have submitted.
//
// Its owner pushes and pops at the back, with no lock. Everything else takes
// the lock: stealing from the front, and taking a task out of the middle. To
// keep clear of the owner, the lock's holder first raises `reserved_` past the
// slots that it wants, and then reads `back_`. The owner lowers `back_` and
// then reads `reserved_`. All four are sequentially consistent, so at least one
// side sees the other. The holder then takes fewer, or the owner waits for the
// lock.

#ifndef WEFT_CORE_EXECUTOR_WORKER_QUEUE_H_
#define WEFT_CORE_EXECUTOR_WORKER_QUEUE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "weft/context/context_map.h"
#include "weft/executor/task.h"
#include "weft/executor/worker_set.h"

namespace weft::internal {

class alignas(64) WorkerQueue {
 public:
  // The queue is in `listed`, as `index`, whenever it has tasks. It stays there
  // until a thief finds it empty, so a busy owner does not write to the set.
  WorkerQueue(WorkerSet& listed, size_t index);

  // Positions grow towards the back. Holes lie between these too.
  int64_t front() const { return front_; }
  int64_t back() const { return back_; }
  bool empty() const { return front() >= back(); }
  size_t size() const;

  // For the owner -------------------------------------------------------------

  // Call it before Push. Returns false if memory runs out.
  bool MakeRoom() { return back() - front() < capacity_ || Resize(); }

  ABSL_ATTRIBUTE_ALWAYS_INLINE void Push(Task& task) {
    const int64_t back = back_.load(std::memory_order_relaxed);
    Place(task, task.context.values.get(), back);
    // We write this and then read the flag; Unlist does the opposite.
    back_ = back + 1;
    if (ABSL_PREDICT_FALSE(!is_listed_)) List();
  }

  // Takes the newest task if it has that context, and otherwise gives null.
  Task* PopNewest(const ContextNode* context = nullptr) {
    while (!empty()) {
      const QueueSlot& slot = at(back() - 1);
      if (!slot.HasContext(context)) return nullptr;
      if (!ShrinkBack()) break;
      Task* const task = slot.task.load(std::memory_order_relaxed);
      if (task != QueueSlot::Hole()) return task;
      --holes_;
    }
    return nullptr;
  }

  // Takes `task` if it is the newest, which needs no lock.
  ABSL_ATTRIBUTE_ALWAYS_INLINE bool PopIfNewest(const Task& task) {
    while (!empty()) {
      const Task* const newest = at(back() - 1).task;
      if (newest == &task) return ShrinkBack();
      if (newest != QueueSlot::Hole() || !ShrinkBack()) break;
      --holes_;
    }
    return false;
  }

  // For an empty queue. Gives back the memory that a flood of tasks took.
  void ShrinkToFit() {
    if (capacity_ > kMinCapacity) Resize();
  }

  // Takes the older half of `victim`'s tasks, up to a limit. Returns the
  // oldest, and keeps the rest in this queue, which must be empty.
  Task* StealFrom(WorkerQueue& victim);

  // For any thread ------------------------------------------------------------

  // As PopNewest, at the other end.
  Task* PopOldest(const ContextNode* context = nullptr);

  // Takes `task` out of whichever WorkerQueue it is in, and returns false if it
  // is in none.
  static bool Remove(FutureTask& task);

 private:
  static constexpr int64_t kMinCapacity = 128;
  static constexpr int64_t kMaxBatch = kMinCapacity / 4;

  QueueSlot& at(int64_t position) const {
    return slots_[position & (capacity_ - 1)];
  }

  void Place(Task& task, const ContextNode* context, int64_t position) {
    if (FutureTask* const future = task.future()) {
      future->position.store(position, std::memory_order_relaxed);
      future->worker_queue.store(this, std::memory_order_relaxed);
    }
    // Relaxed: raising `back_` publishes these.
    at(position).task.store(&task, std::memory_order_relaxed);
    at(position).context.store(context, std::memory_order_relaxed);
  }

  // Makes the last slot the owner's. Returns false if a thief has had it.
  bool ShrinkBack() {
    const int64_t last = back_.load(std::memory_order_relaxed) - 1;
    back_ = last;
    return ABSL_PREDICT_TRUE(last >= reserved_) || ShrinkBackUnderLock(last);
  }
  bool ShrinkBackUnderLock(int64_t last);
  bool Resize();
  void List();

  // These need the lock. Reserve gives the end of the slots that it got, and
  // Release gives them back with those before `front` taken.
  int64_t Reserve(int64_t end);
  void Release(int64_t front);
  void ListLocked();
  void UnlistIfEmpty();

  std::atomic<int64_t> back_ = 0;   // Only the owner writes it.
  std::atomic<int64_t> front_ = 0;  // These three are written under the lock.
  std::atomic<int64_t> reserved_ = 0;  // `front_`, unless the lock is held.
  std::atomic<bool> is_listed_ = false;
  std::atomic<int64_t> holes_ = 0;
  // Only the owner changes these, under the lock.
  int64_t capacity_ = kMinCapacity;  // A power of two.
  std::unique_ptr<QueueSlot[]> slots_;

  std::mutex mutex_;
  WorkerSet& listed_;
  const size_t index_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_WORKER_QUEUE_H_
