#include "weft/executor/worker.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "absl/status/status.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/outcome.h"
#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/executor/task.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

inline void Retire(Task& task) {
  if (FutureTask* const future = task.future()) {
    future->Complete();
    future->Release();
  } else {
    delete &task;
  }
}

}  // namespace

void Worker::Begin() {
  thread_ = ThreadState::Current();
  context_ = &ThreadContext::Current();
  original_ = context_->bound();
  thread_->WithSettings([](Settings& settings) { settings.MakeUndoable(); });
  WorkerMark* const mark = ThreadState::Attach<WorkerMark>();
  if (mark == nullptr) ThrowBadAlloc();
  mark->worker = this;
}

void Worker::Work() {
  for (;;) {
    Task* task = scheduler_.TryNext(state_);
    if (task == nullptr && inherited_ != nullptr) {
      ReleaseContext();  // A value's destructor may add a task.
      continue;
    }
    if (task == nullptr) task = scheduler_.Next(state_);
    if (task == nullptr) break;
    // Before the claim, since a value's destructor may wait for this task.
    // Until then, another may take the context of one that has a Future.
    if (task->future() != nullptr || task->context.values != inherited_)
      ReleaseContext();
    if (!scheduler_.Claim(*task)) continue;
    if (inherited_ == nullptr) inherited_ = task->context.values;
    if (IsChanged()) Reset();  // Another thread may have changed us.
    Run(*task);
  }
  has_returned_ = true;
}

void Worker::ReleaseContext() {
  const ContextMap last = std::move(inherited_);
  state_.spent.Release();
}

void Worker::Run(Task& task, bool keeps_foreground) {
  running_.push_back(&task);
  context_->Push(std::move(task.context));
  Invoke(task);
  task.DestroyCall();
  if (ContextMap values = context_->Pop(); values == inherited_) {
    state_.spent.Keep(std::move(values));
  }
  // Whoever sees the task done must find its context released.
  if (task.future() != nullptr && running_.size() == 1) ReleaseContext();
  if (IsChanged()) Reset(keeps_foreground);
  running_.pop_back();
  Retire(task);
}

inline void Worker::Invoke(Task& task) const {
  FutureTask* const future = catches_ ? task.future() : nullptr;
  if (future != nullptr) {
    future->exception = Catch([&task] { task.Invoke(); });
  } else {
    task.Invoke();
  }
}

void Worker::Reset(bool keeps_foreground) {
  thread_->WithSettings(
      [&](Settings& settings) { settings.Undo(keeps_foreground); });
  context_->ExchangeBound(original_);
}

bool Worker::TryRunInline(FutureTask& task) {
  if (!scheduler_.TryClaimInline(task, state_)) {
    return std::ranges::find(running_, &task) == running_.end();
  }
  // The waiter must not be able to catch what is meant to terminate.
  std::exception_ptr escaped = Catch([&] {
    if (IsChanged()) {
      RunAside(task);
    } else {
      Run(task);
    }
  });
  if (escaped) TerminateWith(std::move(escaped));
  return true;
}

void Worker::RunAside(Task& task) {
  // The waiter's changes are put aside meanwhile. Not its being foreground,
  // though, or the process could end under it.
  Changes redo = thread_->WithSettings([](Settings& settings) {
    Changes undone = settings.Undo(/*keep_foreground=*/true);
    undone.foreground = settings.foreground();
    return undone;
  });
  ThreadBound waiters = context_->ExchangeBound(original_);
  Run(task, /*keeps_foreground=*/true);
  context_->ExchangeBound(std::move(waiters));
  thread_->WithSettings([&](Settings& settings) {
    settings.Change(std::move(redo)).IgnoreError();
  });
}

bool Worker::End() {
  if (!has_returned_) {
    Reset();  // The replacement inherits from this thread.
    while (!running_.empty()) {
      Task& task = *running_.back();
      running_.pop_back();
      task.DestroyCall();
      if (task.future() == nullptr) {
        LogUncollected("a pool's task",
                       absl::AbortedError("it ended without returning"));
      }
      Retire(task);
    }
    ReleaseContext();
  }
  ThreadState::Attached<WorkerMark>()->worker = nullptr;
  return !has_returned_;
}

}  // namespace weft::internal
