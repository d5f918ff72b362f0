// A TaskGroup's tasks.
//
// They wait in the pool's own queues. So that a waiter can find them there, to
// run or to drop them, each is also pushed on a stack. Whoever wants something
// from the stack takes all of it, which needs no lock.

#ifndef WEFT_CORE_TASK_GROUP_TASK_MEMBERS_H_
#define WEFT_CORE_TASK_GROUP_TASK_MEMBERS_H_

#include <atomic>
#include <cstdint>
#include <source_location>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/executor/block_cache.h"
#include "weft/executor/executor.h"
#include "weft/executor/worker.h"
#include "weft/group/group_core.h"
#include "weft/task_group/group_task.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

class TaskMembers final : public GroupCore, public InBlockCache {
 public:
  // `pool` is only compared. The group follows `creator`, if it is not null.
  TaskMembers(const Executor& pool, StopState* creator, GroupLimit::Ptr limit);
  ~TaskMembers();

  // Takes over `task`. `queue` hands it to the pool, which deletes it on failure.
  // That gives kCancelled if the state is stopped while it waits for room.
  absl::Status Add(GroupTask& task, absl::FunctionRef<absl::Status(StopState&)> queue);

  void RequestStop() override { ShareStop()->RequestStop(); }

  bool HasCaller() const;
  // Returns true once no task is left, or at once if the caller is in one.
  bool Drain(absl::Duration timeout);
  bool is_empty() const { return Count(state_) == 0; }
  // Takes the first failure, and lets the group be used again.
  Failure Reset();

  // For the group's destructor.
  void StopAndDrain();

 private:
  friend class GroupTask;

  // `state_` holds two counts and three flags. The first count is of tasks that
  // have not ended and calls of Add in progress. The second is a bound on the
  // length of the stack.
  static constexpr uint64_t kOne = 1;
  static constexpr uint64_t kOneListed = kOne << 30;
  static constexpr uint64_t kHasBeenAwaited = kOne << 60;  // Then the last locks.
  static constexpr uint64_t kWantsTasks = kOne << 61;      // Then each Add does.
  static constexpr uint64_t kIsResetting = kOne << 62;

  static uint64_t Count(uint64_t state) { return state % kOneListed; }
  static uint64_t Listed(uint64_t state) {
    return state % kHasBeenAwaited / kOneListed;
  }

  StopPtr ShareStop();
  Worker* CallerAsWorker() const;
  void Push(GroupTask& newest, GroupTask& oldest);
  void Finish(GroupTask& task);
  bool SweepIfWorthwhile();
  void CountDown(bool has_pushed);
  void RunOrDropAll(Worker* worker);
  void DropIfStopped();
  bool Sleep(Worker* worker, absl::Duration timeout);

  const Executor* const pool_;
  // It changes only under the lock, and only while the count is zero.
  StopPtr stop_;
  std::atomic<bool> has_dropped_ = false;
  int sleepers_wanting_tasks_ = 0;  // Guarded by the lock.

  std::atomic<uint64_t> state_ = 0;
  std::atomic<GroupTask*> stack_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_TASK_GROUP_TASK_MEMBERS_H_
