#include "weft/future/continuation.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "absl/status/status.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/executor/executor.h"
#include "weft/executor/task.h"
#include "weft/executor/task_runner.h"
#include "weft/future/dependent.h"
#include "weft/synchronization_context.h"

namespace weft::internal {
namespace {

absl::Status ThrownAwayError() {
  return absl::AbortedError(
      "weft: the SynchronizationContext threw the work away without running "
      "it");
}

}  // namespace

FutureTask* Continuation::OnReady(FutureTask& input) {
  return input.has_exception() ? Skip(input.TakeFailure()) : Dispatch();
}

FutureTask* Continuation::Dispatch() {
  if (place_.is_nowhere()) return RunHere();
  absl::Status status;
  if (std::exception_ptr exception = Catch([&] { status = Enqueue(); })) {
    return Skip({.exception = std::move(exception)});
  }
  return status.ok() ? nullptr : Skip({.status = std::move(status)});
}

absl::Status Continuation::Enqueue() {
  if (executor == nullptr) return Post();
  const std::lock_guard lock(mutex_);
  if (IsCancelled()) return NotRunError();
  absl::Status status = executor->AddReady(*this);
  if (status.ok()) {
    SetPhase(Phase::kQueued);
    TellHelper();
  }
  return status;
}

bool Continuation::TryDequeue() {
  const std::lock_guard lock(mutex_);
  return phase_ == Phase::kQueued && executor->Remove(*this);
}

void Continuation::OnStopRequest() {
  if (IsCancelled() && (executor != nullptr ? TryDequeue() : TryTakePosted())) {
    CompleteIfAny(Skip({.status = NotRunError()}));
  }
}

bool Continuation::AdmitSlowly() {
  if (!IsCancelled()) return true;
  Fail(NotRunError());
  return false;
}

bool Continuation::NeedsExecutor() const {
  const Phase phase = phase_;
  if (phase == Phase::kTaken || IsCancelled()) return false;
  return phase == Phase::kQueued || !executor->refuses_work();
}

bool Continuation::NeedsCaller() const {
  if (phase_ == Phase::kTaken) return false;
  // A stop will end it, wherever it is, unless it has started.
  if (phase_ == Phase::kWaiting && IsCancelled()) return false;
  if (executor != nullptr)
    return executor->NeedsCaller(phase_ == Phase::kQueued);
  return place_.context != nullptr &&
         place_.context == SynchronizationContext::Current();
}

FutureTask* Continuation::Skip(Failure reason) {
  DestroyCall();
  context = {};
  Fail(std::move(reason));
  return Finish();
}

FutureTask* Continuation::RunHere() {
  TaskRunner runner;
  if (std::exception_ptr no_memory = Catch([&runner] {
        runner.UseCaller();
        runner.context().MakeRoomToPush();
      })) {
    return Skip({.exception = std::move(no_memory)});
  }
  {
    const TaskRunner::Scope scope(runner);
    runner.Begin(*this);
    runner.Invoke(*this);
    runner.EndCall(*this);
    runner.Leave(*this);
  }
  return Finish();
}

FutureTask* Continuation::Finish() {
  std::unique_lock lock(mutex_);
  SetPhase(Phase::kTaken);
  const OwnedTask input = std::move(input_);
  lock.unlock();
  return this;
}

void Continuation::Rewind() {
  const std::lock_guard lock(mutex_);
  SetPhase(Phase::kWaiting);
  worker_queue.store(nullptr, std::memory_order_relaxed);
  block = nullptr;
}

// A user's own context --------------------------------------------------------

// What is posted there. It may be run, or destroyed unrun, at any time.
class Continuation::Ticket {
 public:
  explicit Ticket(Continuation& task) : task_(internal::Pin(task)) {}
  Ticket(Ticket&&) = default;

  ~Ticket() {
    if (task_ == nullptr) return;
    std::unique_lock lock(task_->mutex_);
    if (task_->phase_ == Phase::kPosting) {
      task_->SetPhase(Phase::kDroppedWhilePosting);  // Post will say why.
    }
    if (task_->phase_ != Phase::kPosted) return;
    task_->SetPhase(Phase::kTaken);
    lock.unlock();
    CompleteIfAny(task_->Skip({.status = ThrownAwayError()}));
  }

  void operator()() && {
    const Pinned<Continuation> task = std::move(task_);
    if (task->TryTakePosted()) CompleteIfAny(task->RunHere());
  }

 private:
  Pinned<Continuation> task_;
};

absl::Status Continuation::Post() {
  const Pinned<> self = internal::Pin<FutureTask>(*this);
  std::unique_lock lock(mutex_);
  if (IsCancelled()) return NotRunError();
  SetPhase(Phase::kPosting);
  lock.unlock();
  absl::Status status;
  const std::exception_ptr exception =
      Catch([&] { status = place_.context->Post(Ticket(*this)); });
  lock.lock();
  if (phase_ == Phase::kTaken) return absl::OkStatus();
  const bool is_kept = phase_ == Phase::kPosting;
  SetPhase(is_kept && status.ok() && !exception ? Phase::kPosted
                                                : Phase::kTaken);
  Rethrow(exception);
  return is_kept || !status.ok() ? status : ThrownAwayError();
}

bool Continuation::TryTakePosted() {
  const std::lock_guard lock(mutex_);
  if (phase_ != Phase::kPosting && phase_ != Phase::kPosted) return false;
  SetPhase(Phase::kTaken);
  return true;
}

}  // namespace weft::internal
