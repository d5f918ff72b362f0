// Tasks from outside, first in and first out: a pool's, or all of a loop's.
//
// Each task has a position, and positions only grow. A producer takes the next
// with a compare-exchange on `tail_`, and then fills that slot. A consumer
// reads the slot at `head_`, and owns that task if it can advance `head_`. The
// slots are in blocks, and the lock is taken only to move from one block to the
// next, or for a task that leaves out of turn.
//
// A slow consumer may read a block that has since been reused. That is
// harmless, because `head_` has then moved on and its compare-exchange fails.
// So blocks are kept for reuse, and freed only while no consumer is at work.

#ifndef WEFT_CORE_EXECUTOR_SHARED_QUEUE_H_
#define WEFT_CORE_EXECUTOR_SHARED_QUEUE_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "absl/base/optimization.h"
#include "weft/context/context_map.h"
#include "weft/executor/task.h"
#include "weft/shared/list.h"

namespace weft::internal {

struct QueueBlock {
  static constexpr int64_t kSlots = 256;

  QueueSlot& at(int64_t position) { return slots[position & (kSlots - 1)]; }

  std::array<QueueSlot, kSlots> slots;
  // These are guarded by the queue's lock.
  int64_t end = 0;  // The position after its last.
  int64_t holes = 0;
  Link<QueueBlock> link;
};

class SharedQueue {
 public:
  enum class Outcome { kAdded, kFull, kClosed, kNoMemory };

  SharedQueue() = default;
  SharedQueue(const SharedQueue&) = delete;
  SharedQueue& operator=(const SharedQueue&) = delete;
  ~SharedQueue();

  // Each of these three counts a task from the moment that it has a position.
  int64_t head() const { return head_.position; }
  int64_t tail() const { return tail_.position & ~kClosed; }
  size_t size() const;

  // Adds `task`, unless the queue has `max_size` already. Calls
  // `once_counted()` when the task counts but cannot yet be taken; that must
  // not throw.
  template <typename F>
  Outcome Push(Task& task, size_t max_size, F once_counted) {
    int64_t position = tail_.position;
    QueueBlock* block = nullptr;
    for (;;) {
      if (max_size != SIZE_MAX && position < kClosed &&
          SizeUpTo(position) >= max_size) {
        return Outcome::kFull;
      }
      // In this order: see End. A closed queue's position is beyond any end.
      if (ABSL_PREDICT_FALSE(position >= tail_.block_end)) {
        if (position >= kClosed) return Outcome::kClosed;
        if (!AddBlock()) return Outcome::kNoMemory;
        position = tail_.position;
        continue;
      }
      block = tail_.block;
      if (tail_.position.compare_exchange_weak(position, position + 1)) break;
    }
    once_counted();
    Fill(*block, position, task);
    return Outcome::kAdded;
  }

  // Refuses all later tasks. The second does that only if `tail()` is `tail`.
  void Close() { tail_.position |= kClosed; }
  bool CloseAt(int64_t tail) {
    return tail_.position.compare_exchange_strong(tail, tail | kClosed);
  }
  bool is_closed() const { return tail_.position >= kClosed; }

  // For consumers -------------------------------------------------------------

  // Takes the first task if it has that context. Null if it has another, if
  // there is none, or if its producer has yet to fill its slot.
  Task* Pop(const ContextNode* context = nullptr);

  // Whether Pop is worth a try. It leaves the producers' cache line alone.
  bool IsReady() const;

  // Only while no other thread is in Pop or IsReady.
  bool has_spare_blocks() const { return spare_count_ > kKeptBlocks; }
  void FreeSpareBlocks();

  // For a task's waiter -------------------------------------------------------

  // Takes `task` out of turn. Returns false if it has been taken already.
  bool Remove(FutureTask& task);

 private:
  using Blocks = List<QueueBlock, &QueueBlock::link>;

  static constexpr int64_t kClosed = int64_t{1} << 62;
  // So many that a steady stream needs no allocation.
  static constexpr size_t kKeptBlocks = 4;

  // `block` and then `block_end` change only when `position` has reached that
  // end. So whoever reads them the other way round, and then succeeds in
  // advancing `position`, had the right block.
  struct alignas(64) End {
    std::atomic<int64_t> position = 0;
    std::atomic<int64_t> block_end = 0;
    std::atomic<QueueBlock*> block = nullptr;
  };

  size_t SizeUpTo(int64_t tail) const;
  static void Fill(QueueBlock& block, int64_t position, Task& task);
  bool AddBlock();
  // These two need the lock.
  void SkipToNextTask();
  void Retire(QueueBlock& block);

  End tail_;
  End head_;

  alignas(64) std::mutex mutex_;  // Guards all that follows.
  Blocks blocks_;  // Oldest first. Those that had only holes are left out.
  Blocks spare_;
  // These are also read without the lock.
  std::atomic<size_t> spare_count_ = 0;
  std::atomic<int64_t> holes_ = 0;  // Between the head and the tail.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_SHARED_QUEUE_H_
