// Where tasks wait. Each queue has a lock, and shows its size without it.
//
// Sizes are stored and loaded sequentially consistent, which the sleep and wake
// protocol needs: see idle_workers.h.

#ifndef WEFT_CORE_POOL_QUEUES_H_
#define WEFT_CORE_POOL_QUEUES_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "absl/base/prefetch.h"
#include "absl/synchronization/mutex.h"
#include "weft/pool/task.h"

namespace weft::internal {

// A double-ended ring. Unlike std::deque it reports a lack of memory, and does
// not allocate as it goes back and forth.
class Ring {
 public:
  size_t size() const { return back_ - front_; }
  Task*& operator[](size_t i) { return slots_[(front_ + i) & (capacity_ - 1)]; }

  bool PushBack(Task* task) {
    if (size() == capacity_ && !Grow()) return false;
    slots_[back_++ & (capacity_ - 1)] = task;
    return true;
  }
  Task* PopBack() { return slots_[--back_ & (capacity_ - 1)]; }
  Task* PopFront() { return slots_[front_++ & (capacity_ - 1)]; }

 private:
  bool Grow() {
    const size_t capacity = capacity_ == 0 ? 64 : 2 * capacity_;
    std::unique_ptr<Task*[]> slots(new (std::nothrow) Task*[capacity]);
    if (slots == nullptr) return false;
    for (size_t i = 0; i < capacity_; ++i) slots[i] = (*this)[i];
    slots_ = std::move(slots);
    front_ = 0;
    back_ = std::exchange(capacity_, capacity);
    return true;
  }

  std::unique_ptr<Task*[]> slots_;
  size_t capacity_ = 0;  // A power of two.
  size_t front_ = 0;
  size_t back_ = 0;
};

// On cache lines of its own.
class alignas(64) TaskQueue {
 public:
  size_t size() const { return size_; }

  enum class Pushed { kYes, kClosed, kNoMemory };

  // Calls `then` once the task is counted, but before anyone can take it.
  template <typename F>
  Pushed Push(Task* task, F then) {
    const absl::MutexLock lock(&mutex_);
    if (is_closed_) return Pushed::kClosed;
    if (!ring_.PushBack(task)) return Pushed::kNoMemory;
    size_ = ring_.size();
    then();
    return Pushed::kYes;
  }

  bool CloseIfEmpty() {
    const absl::MutexLock lock(&mutex_);
    is_closed_ = ring_.size() == 0;
    return is_closed_;
  }

  // Each takes that end's task if there is one and `wanted` accepts it.
  template <typename Predicate>
  Task* PopNewestIf(Predicate wanted) {
    if (size_ == 0) return nullptr;
    const absl::MutexLock lock(&mutex_);
    if (ring_.size() == 0 || !wanted(ring_[ring_.size() - 1])) return nullptr;
    return Counted(ring_.PopBack());
  }
  template <typename Predicate>
  Task* PopOldestIf(Predicate wanted) {
    if (size_ == 0) return nullptr;
    const absl::MutexLock lock(&mutex_);
    if (ring_.size() == 0 || !wanted(ring_[0])) return nullptr;
    return Counted(ring_.PopFront());
  }
  Task* PopNewest() {
    return PopNewestIf([](Task*) { return true; });
  }
  Task* PopOldest() {
    return PopOldestIf([](Task*) { return true; });
  }

  // Takes the oldest task of this queue followed by `behind`. That is emptied
  // into this one all at once, so its producers seldom meet a consumer. Sets
  // `batch` to how many came over, if any did.
  Task* PopOldestThen(TaskQueue& behind, size_t& batch) {
    if (behind.size_ == 0 && size_ == 0) return nullptr;
    const absl::MutexLock lock(&mutex_);
    if (ring_.size() == 0) {
      const absl::MutexLock producers(&behind.mutex_);
      if (behind.ring_.size() == 0) return nullptr;
      std::swap(ring_, behind.ring_);
      // In this order, so that reading `behind` and then us never misses them.
      size_ = batch = ring_.size();
      behind.size_ = 0;
    }
    if (ring_.size() > 4) {
      absl::PrefetchToLocalCacheForWrite(ring_[4]);
      absl::PrefetchToLocalCacheForWrite(reinterpret_cast<char*>(ring_[4]) +
                                         63);
    }
    return Counted(ring_.PopFront());
  }

 private:
  Task* Counted(Task* popped) {
    // Release is enough: a size that is too large only costs a look.
    size_.store(ring_.size(), std::memory_order_release);
    return popped;
  }

  absl::Mutex mutex_;
  Ring ring_;
  bool is_closed_ = false;
  std::atomic<size_t> size_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_POOL_QUEUES_H_
