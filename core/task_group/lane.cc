#include "weft/task_group/lane.h"

#include <cstdint>
#include <utility>

#include "weft/task_group/group_task.h"

namespace weft::internal {

Lane::~Lane() {
  for (GroupTask* task = stack; task != nullptr;) {
    std::exchange(task, task->added_before_)->Abandon();
  }
}

GroupTask* Lane::TakeAll(GroupTask* older) {
  GroupTask* const newest =
      stack != nullptr ? stack.exchange(nullptr) : nullptr;
  if (newest == nullptr) return older;
  if (older != nullptr) {
    GroupTask* oldest = newest;
    while (oldest->added_before_ != nullptr) oldest = oldest->added_before_;
    oldest->added_before_ = older;
  }
  return newest;
}

bool Lane::Sweep(uint64_t word) {
  if (!state.compare_exchange_strong(
          word, word - (Listed(word) - Count(word)) * kOneListed)) {
    return false;
  }
  GroupTask* newest = nullptr;
  GroupTask* oldest = nullptr;
  for (GroupTask* next = TakeAll(); next != nullptr;) {
    GroupTask* const task = std::exchange(next, next->added_before_);
    if (task->is_done()) {
      task->Abandon();
    } else {
      (oldest != nullptr ? oldest->added_before_ : newest) = task;
      oldest = task;
    }
  }
  if (newest != nullptr) Push(*newest, *oldest);
  return newest != nullptr;
}

}  // namespace weft::internal
