#include "weft/executor/worker.h"

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/status/status.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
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

constinit WorkerObserver worker_observer;

absl::Status WorkerObserver::OnChange(ThreadState& thread,
                                      const Changes& changes) {
  const auto* const mark = static_cast<WorkerMark*>(thread.data(*this).get());
  if (mark == nullptr) return absl::OkStatus();
  return mark->worker.undo_log_.Record(thread, changes);
}

void Worker::Begin() {
  thread_ = ThreadState::Current();
  context_ = &ThreadContext::Current();
  original_ = context_->bound();
  worker_observer.Register();
  const std::unique_lock lock = thread_->Lock();
  thread_->data(worker_observer) = std::make_unique<WorkerMark>(*this);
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
    future->set_exception(
        Catch([&] { task.Invoke(scheduler_.stop_source()); }));
  } else {
    task.Invoke(scheduler_.stop_source());
  }
}

void Worker::Reset(bool keeps_foreground) {
  context_->ExchangeBound(original_);
  const std::unique_lock lock = thread_->Lock();
  undo_log_.Undo(*thread_, keeps_foreground);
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
  // The waiting task's changes are undone meanwhile. It stays foreground if it
  // was, or the process could end under it.
  std::unique_lock lock = thread_->Lock();
  Changes redo = undo_log_.Undo(*thread_, /*keeps_foreground=*/true);
  redo.foreground = thread_->settings().foreground();
  lock.unlock();
  ThreadBound waiters = context_->ExchangeBound(original_);
  Run(task, /*keeps_foreground=*/true);
  context_->ExchangeBound(std::move(waiters));
  lock.lock();
  thread_->settings().Change(std::move(redo)).IgnoreError();
}

bool Worker::End() {
  if (!has_returned_) {
    Reset();  // The replacement inherits from this thread.
    while (!running_.empty()) {
      Task& task = *running_.back();
      running_.pop_back();
      task.DestroyCall();
      if (task.future() == nullptr)
        Failure::Aborted(kTaskLabel).Log(kTaskLabel);
      Retire(task);
    }
    ReleaseContext();
  }
  const std::unique_lock lock = thread_->Lock();
  thread_->data(worker_observer) = nullptr;
  return !has_returned_;
}

}  // namespace weft::internal
