#include "weft/executor/worker_queue.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "weft/context/context_map.h"
#include "weft/executor/task.h"
#include "weft/executor/worker_set.h"

namespace weft::internal {

WorkerQueue::WorkerQueue(WorkerSet& listed, size_t index)
    : slots_(new QueueSlot[kMinCapacity]), listed_(listed), index_(index) {}

size_t WorkerQueue::size() const {
  const int64_t first = front();
  return static_cast<size_t>(std::max<int64_t>(back() - first - holes_, 0));
}

bool WorkerQueue::ShrinkBackUnderLock(int64_t last) {
  back_ = last + 1;
  const std::lock_guard lock(mutex_);
  if (last < front_) return false;
  back_ = last;
  // A thief may have seen the queue empty in the meantime.
  if (!empty()) ListLocked();
  return true;
}

// Moves the tasks, without the holes, to an array that they half fill at most.
bool WorkerQueue::Resize() {
  const auto capacity = std::max<int64_t>(
      static_cast<int64_t>(std::bit_ceil(2 * size())), kMinCapacity);
  std::unique_ptr<QueueSlot[]> slots(new (std::nothrow) QueueSlot[capacity]);
  if (slots == nullptr) return false;

  const std::lock_guard lock(mutex_);
  slots_.swap(slots);
  const int64_t old_mask = std::exchange(capacity_, capacity) - 1;
  int64_t front = back();
  for (int64_t position = back() - 1; position >= front_; --position) {
    const QueueSlot& slot = slots[position & old_mask];
    if (slot.task == QueueSlot::Hole()) continue;
    Place(*slot.task, slot.context, --front);
  }
  holes_ = 0;
  Release(front);
  return true;
}

int64_t WorkerQueue::Reserve(int64_t end) {
  reserved_ = end;
  return std::min(end, back());
}

void WorkerQueue::Release(int64_t front) {
  // First, so that the owner cannot pop a slot that it sees as still queued.
  front_ = front;
  reserved_ = front;
}

Task* WorkerQueue::PopOldest(const ContextNode* context) {
  const std::lock_guard lock(mutex_);
  for (int64_t front = front_; Reserve(front + 1) > front; ++front) {
    Task* const task = at(front).task;
    if (task == QueueSlot::Hole()) {
      --holes_;
      front_ = front + 1;
    } else if (at(front).HasContext(context)) {
      Release(front + 1);
      return task;
    } else {
      break;
    }
  }
  Release(front_);
  return nullptr;
}

Task* WorkerQueue::StealFrom(WorkerQueue& victim) {
  // Both locks, so that a waiter always finds its task in one queue or the
  // other. They are taken in the order of their addresses.
  const bool is_first = std::less<>()(this, &victim);
  const std::lock_guard first((is_first ? *this : victim).mutex_);
  std::unique_lock second((is_first ? victim : *this).mutex_, std::defer_lock);
  if (&victim != this) second.lock();

  Task* oldest = nullptr;
  int64_t back = back_;
  while (oldest == nullptr && !victim.empty()) {
    int64_t front = victim.front();
    const int64_t half =
        std::clamp<int64_t>((victim.back() - front + 1) / 2, 1, kMaxBatch);
    for (const int64_t end = victim.Reserve(front + half); front < end;
         ++front) {
      const QueueSlot& slot = victim.at(front);
      if (slot.task == QueueSlot::Hole()) {
        --victim.holes_;
      } else if (oldest == nullptr) {
        oldest = slot.task;
      } else {
        Place(*slot.task, slot.context, back++);
      }
    }
    victim.Release(front);
  }
  if (back != back_) {
    back_ = back;
    ListLocked();
  }
  victim.UnlistIfEmpty();
  return oldest;
}

bool WorkerQueue::Remove(FutureTask& task) {
  for (;;) {
    WorkerQueue& queue = *task.worker_queue;
    const std::lock_guard lock(queue.mutex_);
    if (task.worker_queue != &queue) continue;  // It has just been stolen.
    int64_t front = queue.front();
    const int64_t position = task.position;
    const int64_t end = queue.Reserve(std::max(position + 1, front));
    const bool is_here =
        position >= front && position < end && queue.at(position).task == &task;
    if (is_here && position == front) {
      ++front;
    } else if (is_here) {
      queue.at(position).task = QueueSlot::Hole();
      ++queue.holes_;
    }
    queue.Release(front);
    return is_here;
  }
}

void WorkerQueue::List() {
  const std::lock_guard lock(mutex_);
  ListLocked();
}

void WorkerQueue::ListLocked() {
  if (is_listed_) return;
  listed_.Add(index_);
  is_listed_ = true;
}

void WorkerQueue::UnlistIfEmpty() {
  if (!is_listed_ || !empty()) return;
  is_listed_ = false;
  if (empty()) {
    listed_.Remove(index_);
  } else {
    is_listed_ = true;  // The owner pushed, and may have seen the flag set.
  }
}

}  // namespace weft::internal
