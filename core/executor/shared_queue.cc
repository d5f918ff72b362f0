#include "weft/executor/shared_queue.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
#include <utility>

#include "absl/base/prefetch.h"
#include "weft/context/context_map.h"
#include "weft/executor/task.h"

namespace weft::internal {

SharedQueue::~SharedQueue() {
  for (Blocks* const blocks : {&blocks_, &spare_}) {
    while (const QueueBlock* const block = blocks->PopFront()) delete block;
  }
}

size_t SharedQueue::size() const { return SizeUpTo(tail()); }

size_t SharedQueue::SizeUpTo(int64_t tail) const {
  // A hole leaves `holes_` before the head passes it, so this can count one
  // task too many, but not one too few.
  const int64_t first = head();
  return static_cast<size_t>(std::max<int64_t>(tail - first - holes_, 0));
}

void SharedQueue::Fill(QueueBlock& block, int64_t position, Task& task) {
  if (FutureTask* const future = task.future()) {
    future->block = &block;
    future->position.store(position, std::memory_order_relaxed);
  }
  QueueSlot& slot = block.at(position);
  slot.context.store(task.context.values.get(), std::memory_order_relaxed);
  // Release: publishes the task and the line above. The queue may be destroyed
  // as soon as this is seen.
  slot.task.store(&task, std::memory_order_release);
}

bool SharedQueue::AddBlock() {
  const std::lock_guard lock(mutex_);
  if (tail_.position != tail_.block_end) return true;  // Someone was quicker.
  QueueBlock* block = spare_.PopFront();
  if (block != nullptr) {
    --spare_count_;
    for (QueueSlot& slot : block->slots) {
      slot.task.store(nullptr, std::memory_order_relaxed);
    }
  } else {
    block = new (std::nothrow) QueueBlock;
    if (block == nullptr) return false;
  }
  block->end = tail_.block_end + QueueBlock::kSlots;
  block->holes = 0;
  QueueBlock* const previous = blocks_.back();
  blocks_.PushBack(block);
  // Remove had to leave it while it was the last.
  if (previous != head_.block && previous->holes == QueueBlock::kSlots) {
    Retire(*previous);
  }
  tail_.block = block;
  tail_.block_end = block->end;
  return true;
}

bool SharedQueue::IsReady() const {
  const int64_t position = head_.position;
  const int64_t end = head_.block_end;
  if (position >= end) return tail_.block_end > end;
  return head_.block.load()->at(position).task != nullptr;
}

Task* SharedQueue::Pop(const ContextNode* context) {
  for (;;) {
    int64_t position = head_.position;
    const int64_t end = head_.block_end;
    if (position < end) {
      QueueBlock& block = *head_.block;
      Task* const task = block.at(position).task;
      if (task != QueueSlot::Hole()) {
        if (task == nullptr || !block.at(position).HasContext(context)) {
          if (head_.position == position) return nullptr;
          continue;
        }
        if (!head_.position.compare_exchange_weak(position, position + 1)) {
          continue;
        }
        // Another CPU wrote the tasks, so fetch one well before it is needed.
        constexpr int64_t kAhead = 4;
        absl::PrefetchToLocalCacheForWrite(
            block.at(position + kAhead).task.load(std::memory_order_relaxed));
        return task;
      }
    } else if (tail_.block_end == end) {
      return nullptr;
    }
    const std::lock_guard lock(mutex_);
    SkipToNextTask();
  }
}

// Moves the head past holes and finished blocks. No consumer advances it from
// either without the lock, so plain stores will do.
void SharedQueue::SkipToNextTask() {
  for (;;) {
    const int64_t position = head_.position;
    QueueBlock* const block = head_.block;
    if (position < head_.block_end) {
      if (block->at(position).task != QueueSlot::Hole()) return;
      --holes_;
      head_.position = position + 1;
      continue;
    }
    QueueBlock* const next = block ? Blocks::Next(block) : blocks_.front();
    if (next == nullptr) return;
    const int64_t first = next->end - QueueBlock::kSlots;
    holes_ -= first - position;  // Those of the blocks that were left out.
    head_.position = first;
    head_.block = next;
    head_.block_end = next->end;
    if (block != nullptr) Retire(*block);
  }
}

void SharedQueue::Retire(QueueBlock& block) {
  blocks_.Remove(&block);
  spare_.PushFront(&block);
  ++spare_count_;
}

bool SharedQueue::Remove(FutureTask& task) {
  const std::lock_guard lock(mutex_);
  if (task.block == nullptr || task.position < head_.position) return false;
  QueueBlock& block = *std::exchange(task.block, nullptr);
  // We write the hole and then read the head; a consumer reads them the other
  // way round. So one that has yet to get here will see the hole. One that is
  // here already may have seen the task, and then we race it for the head.
  block.at(task.position).task = QueueSlot::Hole();
  int64_t head = head_.position;
  if (head >= task.position) {
    if (head > task.position ||
        !head_.position.compare_exchange_strong(head, head + 1)) {
      return false;
    }
  } else {
    ++holes_;
    // Or holes would pile up behind a first task that has no worker to run it.
    if (++block.holes == QueueBlock::kSlots && &block != blocks_.back()) {
      Retire(block);
    }
  }
  SkipToNextTask();
  return true;
}

void SharedQueue::FreeSpareBlocks() {
  const std::lock_guard lock(mutex_);
  for (; spare_count_ > kKeptBlocks; --spare_count_) delete spare_.PopFront();
}

}  // namespace weft::internal
