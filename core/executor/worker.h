// Running tasks, each on a clean thread.

#ifndef WEFT_CORE_EXECUTOR_WORKER_H_
#define WEFT_CORE_EXECUTOR_WORKER_H_

#include <vector>

#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/thread/attachment.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

class Worker;

// Marks a worker's thread.
struct WorkerMark final : Attachment {
  static constexpr Layer kLayer = kWorkerLayer;
  void Leave() override {}

  Worker* worker = nullptr;
};

// Lives as long as its thread, which alone uses it.
class Worker {
 public:
  Worker(Scheduler& scheduler, int index, bool catches)
      : scheduler_(scheduler),
        state_(scheduler.state(index)),
        catches_(catches) {}

  static Worker* Current() {
    const WorkerMark* const thread = ThreadState::Attached<WorkerMark>();
    return thread != nullptr ? thread->worker : nullptr;
  }

  Scheduler& scheduler() const { return scheduler_; }
  WorkerState& state() const { return state_; }

  // Makes the caller this worker, and its present state the original one.
  void Begin();
  // Runs tasks until the pool has closed.
  void Work();
  // Returns true if Work was cut short by the OS's exit call, in which case it
  // fails the tasks that were running.
  bool End();

  // Runs `task` now unless it has started. Returns false if that was on this
  // very thread, so that it cannot be waited for.
  bool TryRunInline(FutureTask& task);

 private:
  void Run(Task& task, bool keeps_foreground = false);
  void Invoke(Task& task) const;
  void RunAside(Task& task);
  void ReleaseContext();
  bool IsChanged() const {
    return thread_->settings_are_changed() || context_->bound() != original_;
  }
  void Reset(bool keeps_foreground = false);

  Scheduler& scheduler_;
  WorkerState& state_;
  const bool catches_;
  ThreadState* thread_ = nullptr;
  ThreadContext* context_ = nullptr;
  ThreadBound original_;
  bool has_returned_ = false;
  // Outermost first. Not on the stack, which the OS's exit call may abandon.
  std::vector<Task*> running_;
  ContextMap inherited_;  // By the latest outermost task, and `spent`.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_WORKER_H_
