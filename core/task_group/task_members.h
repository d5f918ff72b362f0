// A TaskGroup's tasks.
//
// What the group's own tasks add goes in a lane of their worker's, so that
// workers do not all write to one count. The rest goes in the main lane, which
// also counts each other lane that is not empty, and each call of Add in
// progress.

#ifndef WEFT_CORE_TASK_GROUP_TASK_MEMBERS_H_
#define WEFT_CORE_TASK_GROUP_TASK_MEMBERS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/executor/block_cache.h"
#include "weft/executor/executor.h"
#include "weft/executor/worker.h"
#include "weft/group/group_core.h"
#include "weft/task_group/group_task.h"
#include "weft/task_group/lane.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

class TaskMembers final : public GroupCore, public InBlockCache {
 public:
  // `pool` is only compared. The group follows `creator`, if it is not null.
  TaskMembers(const Executor& pool, size_t workers, StopState* creator,
              GroupLimit::Ptr limit);
  ~TaskMembers();

  // Takes over `task`. `queue` hands it to the pool, which deletes it on
  // failure. That gives kCancelled if the state is stopped while it waits for
  // room.
  absl::Status Add(GroupTask& task,
                   absl::FunctionRef<absl::Status(StopState&)> queue);

  void RequestStop() override { ShareStop()->RequestStop(); }
  bool stop_requested() { return ShareStop()->stop_requested(); }

  bool HasCaller() const;
  // Returns true once no task is left, or at once if the caller is in one.
  bool Drain(absl::Duration timeout);
  bool is_empty() const { return Lane::Count(main_.state) == 0; }
  // Takes the first failure, and lets the group be used again.
  Failure Reset();

  // For the group's destructor.
  void StopAndDrain();

 private:
  friend class GroupTask;

  struct alignas(64) WorkerLane : Lane {};

  static constexpr uint64_t kOne = Lane::kOne;
  // Flags in the main lane's state. They say who must take the lock: the last
  // to end, whoever pushes a task, and whoever adds one.
  static constexpr uint64_t kHasBeenAwaited = Lane::kFirstFlag;
  static constexpr uint64_t kWantsTasks = Lane::kFirstFlag << 1;
  static constexpr uint64_t kIsResetting = Lane::kFirstFlag << 2;

  StopPtr ShareStop();
  Worker* CallerAsWorker() const;
  bool IsRunningOurs(const Worker* worker) const;
  std::span<WorkerLane> worker_lanes() const {
    WorkerLane* const lanes = worker_lanes_;
    return {lanes, lanes != nullptr ? workers_ : 0};
  }
  Lane& LaneForCaller();
  void Finish(GroupTask& task);
  void Leave(Lane& lane, bool has_pushed);
  void CountDown(bool has_pushed);
  void WakeAll();
  bool HasListedTasks() const;
  GroupTask* TakeFromAnyLane();
  void RunOrDropAll(Worker* worker);
  void DropIfStopped();
  bool Sleep(Worker* worker, absl::Duration timeout);

  const Executor* const pool_;
  const size_t workers_;
  // It changes only under the lock, and only while the count is zero.
  StopPtr stop_;
  std::atomic<bool> has_dropped_ = false;
  int sleepers_wanting_tasks_ = 0;  // Guarded by the lock.

  std::atomic<WorkerLane*> worker_lanes_ = nullptr;  // Made on first use.

  // Keeps the count off the cache line of the above, which every task reads.
  [[maybe_unused]] char padding_[64];
  Lane main_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_TASK_GROUP_TASK_MEMBERS_H_
