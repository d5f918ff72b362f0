// Some of a TaskGroup's tasks: how many have yet to end, and where they are.
//
// Tasks wait in the pool's own queues. So that a waiter can find them there, to
// run or to drop them, each is also pushed on a stack. Whoever wants something
// from the stack takes all of it, which needs no lock.

#ifndef WEFT_CORE_TASK_GROUP_LANE_H_
#define WEFT_CORE_TASK_GROUP_LANE_H_

#include <atomic>
#include <cstdint>

#include "weft/task_group/group_task.h"

namespace weft::internal {

struct Lane {
  // `state` holds two counts: of what has yet to end, and a bound on the length
  // of the stack. The bits from kFirstFlag up are the group's.
  static constexpr uint64_t kOne = 1;
  static constexpr uint64_t kOneListed = kOne << 30;
  static constexpr uint64_t kFirstFlag = kOne << 60;

  static uint64_t Count(uint64_t word) { return word % kOneListed; }
  static uint64_t Listed(uint64_t word) {
    return word % kFirstFlag / kOneListed;
  }

  // Every task must have ended.
  ~Lane();

  void Push(GroupTask& newest, GroupTask& oldest) {
    oldest.added_before_ = stack;
    while (!stack.compare_exchange_weak(oldest.added_before_, &newest)) {
    }
  }
  // Takes the stack, and gives it with the list `older` after it.
  GroupTask* TakeAll(GroupTask* older = nullptr);

  // Frees the tasks that have ended, once they are most of the stack. Returns
  // true if it has pushed others back.
  bool SweepIfWorthwhile() {
    constexpr uint64_t kSlack = 64;
    const uint64_t word = state;
    return Listed(word) >= 2 * Count(word) + kSlack && Sweep(word);
  }
  bool Sweep(uint64_t word);

  std::atomic<uint64_t> state = 0;
  std::atomic<GroupTask*> stack = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_TASK_GROUP_LANE_H_
