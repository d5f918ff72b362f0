// Which task a worker runs next.
//
// Tasks from outside start in the order that they came. A task's own go to its
// worker's queue, which runs the newest first while they are warm, and from
// which idle workers take the oldest.

#ifndef WEFT_CORE_EXECUTOR_SCHEDULER_H_
#define WEFT_CORE_EXECUTOR_SCHEDULER_H_

#include <atomic>
#include <cstddef>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/executor/idle_workers.h"
#include "weft/executor/own_queue.h"
#include "weft/executor/queue_limit.h"
#include "weft/executor/shared_queue.h"
#include "weft/executor/task.h"
#include "weft/shared/fork_safe.h"

namespace weft::internal {

// One worker's place in the scheduler.
struct WorkerState {
  OwnQueue own;
  SpentContexts spent;
  size_t index = 0;
  unsigned turns = 0;
  size_t last_batch = 0;
  bool is_new = true;  // Its worker counts as searching, and may take nothing.
};

class Scheduler final : public ForkWitness, private IdleWorkers::Work {
 public:
  Scheduler(int workers, size_t max_queued);
  ~Scheduler();

  WorkerState& state(int index) { return states_[index]; }
  IdleWorkers& idle() { return idle_; }
  const std::stop_source& stop_source() const { return stop_source_; }

  size_t queued() const;

  // Takes over `task` on success. `state` is the caller's, or null if it is not
  // one of these workers.
  absl::Status Add(Task& task, WorkerState* state, absl::Time deadline);

  // Waits for a task. Returns null once the pool has closed.
  Task* Next(WorkerState& state);
  // The same, but returns null if there is none now.
  Task* TryNext(WorkerState& state);
  // Makes a task from Next or TryNext the caller's to run. Returns false, and
  // lets go of it, if a waiter has claimed it to run inline.
  bool Claim(Task& task);

  // Claims `task` out of turn, if nobody has. The caller then has a hold on it.
  bool TryClaimInline(FutureTask& task, WorkerState& state);

  void RequestStop();

 private:
  bool HasWork() const override;
  bool Seal() override { return shared_.CloseIfEmpty(); }

  absl::Status AddFromOutside(Task& task, absl::Time deadline);
  void FreeRoom() {
    if (limit_) limit_->Release();
  }
  void DropClaimedTask(Task& claimed);

  std::vector<WorkerState> states_;
  std::stop_source stop_source_;
  std::optional<QueueLimit> limit_;
  SharedQueue shared_;
  IdleWorkers idle_;
  // Tasks that a waiter has claimed, but that are still in some queue.
  alignas(64) std::atomic<ptrdiff_t> claimed_tasks_ = 0;
  // Producers that are still waking a worker. Their task may have run already,
  // and told someone that the pool can go.
  alignas(64) std::atomic<int> wakers_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_SCHEDULER_H_
