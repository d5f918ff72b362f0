// Running tasks, each on a clean thread.

#ifndef WEFT_CORE_EXECUTOR_WORKER_H_
#define WEFT_CORE_EXECUTOR_WORKER_H_

#include <vector>

#include "absl/status/status.h"
#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/executor/undo_log.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

class Worker;

// Marks a worker's thread. It is set and cleared under that thread's lock.
struct WorkerMark final : ThreadData {
  explicit WorkerMark(Worker& marked) : worker(marked) {}
  Worker& worker;
};

class WorkerObserver final : public ThreadObserver {
 public:
  constexpr WorkerObserver() : ThreadObserver(Stage::kEnvironment) {}

 private:
  absl::Status OnChange(ThreadState& thread, const Changes& changes) override;
};
extern constinit WorkerObserver worker_observer;

// Lives as long as its thread, which alone uses it.
class Worker {
 public:
  Worker(Scheduler& scheduler, int index, bool catches)
      : scheduler_(scheduler),
        state_(scheduler.state(index)),
        catches_(catches) {}

  static Worker* Current() {
    const auto* const mark = ObservedThread::Find<WorkerMark>(worker_observer);
    return mark != nullptr ? &mark->worker : nullptr;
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
  friend class WorkerObserver;

  void Run(Task& task, bool keeps_foreground = false);
  void Invoke(Task& task) const;
  void RunAside(Task& task);
  void ReleaseContext();
  bool IsChanged() const {
    return undo_log_.is_changed() || context_->bound() != original_;
  }
  void Reset(bool keeps_foreground = false);

  Scheduler& scheduler_;
  WorkerState& state_;
  const bool catches_;
  ThreadState* thread_ = nullptr;
  ThreadContext* context_ = nullptr;
  ThreadBound original_;
  UndoLog undo_log_;
  bool has_returned_ = false;
  // Outermost first. Not on the stack, which the OS's exit call may abandon.
  std::vector<Task*> running_;
  // The context that the latest outermost task came with.
  ContextMap inherited_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_WORKER_H_
