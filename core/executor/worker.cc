#include "weft/executor/worker.h"

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/executor/workers.h"
#include "weft/shared/processor.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_state.h"
#include "weft/thread/wait_graph.h"

namespace weft::internal {

constinit WorkerObserver worker_observer;

absl::Status WorkerObserver::OnChange(ThreadState& thread,
                                      const Changes& changes) {
  const auto* const mark = static_cast<WorkerMark*>(thread.data(*this).get());
  if (mark == nullptr) return absl::OkStatus();
  return mark->worker.undo_log_.Record(thread, changes);
}

// A stand-in does not count among the workers, since the one that waits for it
// does.
void WorkerObserver::ListHoldings(ThreadData& data,
                                  std::vector<Holding>& holdings) {
  const Worker& worker = static_cast<WorkerMark&>(data).worker;
  worker.runner_.ListHoldings(holdings);
  if (worker.blocked_ != nullptr) return;
  const Executor& pool = worker.scheduler_;
  holdings.push_back({&pool, worker.pool_.size()});
  holdings.push_back({pool.any_worker()});
}

Worker::Worker(Workers& pool, WorkerState& state, const Worker* blocked)
    : pool_(pool),
      scheduler_(pool.scheduler()),
      state_(state),
      blocked_(blocked) {}

void Worker::Begin() {
  thread_ = ThreadState::Current();
  stack_top_ = StackPosition();
  runner_.UseCaller(&state_);
  original_bound_ = context().bound();
  original_float_mode_ = FloatMode::Current();
  worker_observer.Register();
  const std::unique_lock lock = thread_->Lock();
  thread_->data(worker_observer) = std::make_unique<WorkerMark>(*this);
}

// Returns the task's context if that has been set aside: see
// TaskRunner::EndCall.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline const ContextNode* Worker::Run(
    Task& task, bool keeps_foreground) {
  runner_.Begin(task);
  runner_.Invoke(task);
  const ContextNode* const kept = runner_.EndCall(task);
  original_float_mode_.MakeCurrent();
  if (IsChanged()) Reset(keeps_foreground);
  runner_.Leave(task);
  state_.done.set(state_.done.get() + 1);
  return kept;
}

void Worker::Work() {
  const TaskRunner::Scope scope(runner_);
  const ContextNode* kept = nullptr;
  // In the child of a fork, the queues hold the parent's tasks.
  while (!scheduler_.is_inherited()) {
    Task* task = kept != nullptr ? scheduler_.TryNext(state_, kept) : nullptr;
    if (task == nullptr) {
      // Before we take a task, since a value's destructor may be slow.
      context().ReleaseSpare();
      task = scheduler_.Next(state_);
      if (task == nullptr) break;
    }
    // Another thread may have changed our settings.
    if (undo_log_.is_changed()) Reset(/*keeps_foreground=*/false);
    kept = Run(*task);
    TaskRunner::Retire(*task);
  }
}

void Worker::RunOne(FutureTask& task) {
  const TaskRunner::Scope scope(runner_);
  Run(task);
  TaskRunner::Retire(task);
}

void Worker::Reset(bool keeps_foreground) {
  original_float_mode_.MakeCurrent();
  context().ExchangeBound(original_bound_);
  const std::unique_lock lock = thread_->Lock();
  undo_log_.Undo(*thread_, keeps_foreground);
}

// The waiting task's changes are undone while `f` runs. It stays foreground if
// it was, or the process could end under it.
template <typename F>
void Worker::WithChangesUndone(F f) {
  std::unique_lock lock = thread_->Lock();
  Changes redo = undo_log_.Undo(*thread_, /*keeps_foreground=*/true);
  redo.foreground = thread_->settings().foreground();
  lock.unlock();
  const FloatMode float_mode = FloatMode::Current();
  original_float_mode_.MakeCurrent();
  ThreadBound bound = context().ExchangeBound(original_bound_);

  f();

  context().ExchangeBound(std::move(bound));
  float_mode.MakeCurrent();
  lock.lock();
  thread_->settings().Change(std::move(redo)).IgnoreError();
}

bool Worker::HasRoomOnStack() const { return StackPosition() > stack_floor(); }

ABSL_ATTRIBUTE_ALWAYS_INLINE inline bool Worker::TryTakeAndRun(
    FutureTask& task) {
  context().MakeRoomToPush();  // Before the task is ours to lose.
  if (!TryTake(task)) return false;
  const TaskRunner::Scope scope(runner_);
  if (ABSL_PREDICT_FALSE(IsChanged())) {
    WithChangesUndone([&] { Run(task, /*keeps_foreground=*/true); });
    return true;
  }
  const FloatMode float_mode = FloatMode::Current();
  original_float_mode_.MakeCurrent();
  Run(task);
  float_mode.MakeCurrent();
  return true;
}

bool Worker::TryRunInline(FutureTask& task) {
  return HasRoomOnStack() && TryTakeAndRun(task);
}

absl::Status Worker::RunOnStandInIfQueued(FutureTask& task) {
  if (!state_.queue.MakeRoom()) {
    return absl::ResourceExhaustedError("weft: Get: out of memory");
  }
  if (!TryTake(task)) return CheckNotInside(task);
  absl::Status status;
  bool has_run = false;
  const absl::Cleanup put_back = [&] {
    if (!has_run) scheduler_.PutBack(task, state_);
  };
  // A new thread inherits some settings from its creator.
  WithChangesUndone([&] {
    status = pool_.RunOnStandIn(*this, task);
    has_run = status.ok();
  });
  if (has_run) return status;
  return absl::ResourceExhaustedError(
      absl::StrCat("weft: Get: half of this worker's stack is used, and no "
                   "thread could be started to run the task: ",
                   status.message()));
}

absl::Status Worker::RunIfQueued(FutureTask& task) {
  if (task.executor != &scheduler_ || task.is_done()) return absl::OkStatus();
  if (!HasRoomOnStack()) return RunOnStandInIfQueued(task);
  if (!TryTakeAndRun(task)) return CheckNotInside(task);
  TaskRunner::Retire(task);
  return absl::OkStatus();
}

absl::Status Worker::CheckNotInside(const FutureTask& task) const {
  for (const Worker* worker = this; worker; worker = worker->blocked_) {
    if (worker->runner_.IsRunning(task)) {
      return absl::FailedPreconditionError(
          "weft: Get: a task cannot wait for itself");
    }
  }
  return absl::OkStatus();
}

bool Worker::End() {
  const bool is_cut_short = !has_returned_;
  if (is_cut_short) {
    Reset(/*keeps_foreground=*/false);  // A replacement inherits from us.
    runner_.AbortAll("a pool's task");
  }
  const std::unique_lock lock = thread_->Lock();
  thread_->data(worker_observer) = nullptr;
  return is_cut_short && blocked_ == nullptr && !scheduler_.is_inherited();
}

}  // namespace weft::internal
