// Running a pool's tasks, each on a clean thread.

#ifndef WEFT_CORE_EXECUTOR_WORKER_H_
#define WEFT_CORE_EXECUTOR_WORKER_H_

#include <cstdint>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/executor/task_runner.h"
#include "weft/executor/undo_log.h"
#include "weft/shared/processor.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

class Worker;
class Workers;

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
  void ListHoldings(ThreadData& data, std::vector<Holding>& holdings) override;
};
extern constinit WorkerObserver worker_observer;

// One of a pool's threads, which alone uses this.
class Worker {
 public:
  // `blocked` is the worker that this one stands in for, if any.
  Worker(Workers& pool, WorkerState& state, const Worker* blocked = nullptr);

  static Worker* Current() {
    const auto* const mark = ObservedThread::Find<WorkerMark>(worker_observer);
    return mark != nullptr ? &mark->worker : nullptr;
  }

  Scheduler& scheduler() const { return scheduler_; }
  WorkerState& state() const { return state_; }
  ThreadContext& context() const { return runner_.context(); }
  // The innermost task, or null.
  Task* running() const { return runner_.running(); }
  // The worker that this one stands in for, or null.
  const Worker* blocked() const { return blocked_; }

  // Where half of its stack is used.
  uintptr_t stack_floor() const { return stack_top_ - thread_->stack_size / 2; }

  // Makes the caller this worker, and its present state the original one.
  void Begin();
  // Runs tasks until the pool has ended.
  void Work();
  // For a stand-in, in place of Work.
  void RunOne(FutureTask& task);
  void NoteReturn() { has_returned_ = true; }
  // Fails the tasks that the OS's exit call has cut short, if there was no
  // NoteReturn. Returns true if the pool then needs a replacement.
  bool End();

  // After user code that was not a task's.
  void ResetIfBetweenTasks() {
    if (running() == nullptr) Reset(/*keeps_foreground=*/false);
  }

  // For a task of this pool that the running task waits for.

  // Runs it here, unless it has started or half of the stack is used. The
  // caller must then retire it.
  bool TryRunInline(FutureTask& task);
  // The same for any task, but it also retires it, and has a stand-in do both
  // if need be. A failure means that waiting for the task would be in vain.
  absl::Status RunIfQueued(FutureTask& task);

 private:
  friend class WorkerObserver;

  bool IsChanged() const {
    return undo_log_.is_changed() || context().bound() != original_bound_;
  }
  void Reset(bool keeps_foreground);
  bool HasRoomOnStack() const;
  bool TryTakeAndRun(FutureTask& task);
  absl::Status RunOnStandInIfQueued(FutureTask& task);
  ABSL_ATTRIBUTE_ALWAYS_INLINE bool TryTake(FutureTask& task) {
    return task.is_plain ? scheduler_.TryRemove(task, state_)
                         : task.TryDequeue();
  }
  const ContextNode* Run(Task& task, bool keeps_foreground = false);
  absl::Status CheckNotInside(const FutureTask& task) const;
  template <typename F>
  void WithChangesUndone(F f);

  Workers& pool_;
  Scheduler& scheduler_;
  WorkerState& state_;
  const Worker* const blocked_;
  ThreadState* thread_ = nullptr;
  uintptr_t stack_top_ = 0;
  TaskRunner runner_;

  ThreadBound original_bound_;
  FloatMode original_float_mode_;
  UndoLog undo_log_;
  bool has_returned_ = false;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_WORKER_H_
