#include "weft/future/timed_task.h"

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <source_location>
#include <utility>

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/context/thread_context.h"
#include "weft/executor/executor.h"
#include "weft/executor/task.h"
#include "weft/future/dependent.h"
#include "weft/future/place.h"
#include "weft/seam/cancellation.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

absl::Status TimedTask::Accept(TimedTask* task, Place place,
                               absl::Duration delay,
                               std::source_location where) {
  std::unique_ptr<TimedTask> owned(task);
  if (absl::Status status = CheckNewTask(task); !status.ok()) return status;
  task->where = where;
  task->set_place(std::move(place));
  ThreadContext::CaptureInto(task->context);
  absl::Status status = task->Begin(delay);
  if (status.ok()) owned.release();  // NOLINT(bugprone-unused-return-value)
  return status;
}

absl::Status TimedTask::Begin(absl::Duration delay) {
  // Once the owner has closed its timers, Arm refuses. Otherwise one that kept
  // setting itself again would keep a pool from ever draining.
  const bool is_closed = executor != nullptr && executor->timers().is_closed();
  return delay > absl::ZeroDuration() || is_closed ? Arm(After(delay))
                                                   : Enqueue();
}

absl::Status TimedTask::Arm(Clock::time_point due) {
  if (executor != nullptr && executor->is_inherited()) {
    return absl::FailedPreconditionError(
        "weft: fork left the timer's pool or loop in the parent process");
  }
  const std::lock_guard lock(mutex_);
  if (stop.stop_requested()) return NotRunError();
  return Start(due, executor != nullptr ? &executor->timers() : nullptr);
}

void TimedTask::OnStopRequest() {
  std::unique_lock lock(mutex_);  // So Arm has finished, or will see the stop.
  const bool is_cancelled = Cancel();
  // A coroutine with no place would go on inside the caller of RequestStop.
  if (is_cancelled && place().is_nowhere() && Start(Clock::now()).ok()) return;
  lock.unlock();
  is_cancelled ? Fire() : Continuation::OnStopRequest();
}

// A timer that falls due as its owner stops is cancelled like the others.
FutureTask* TimedTask::Skip(Failure reason) {
  if (absl::IsFailedPrecondition(reason.status)) reason.status = NotRunError();
  return Continuation::Skip(std::move(reason));
}

bool TimedTask::FireQuickly() {
  bool is_queued = false;
  if (executor != nullptr) Catch([&] { is_queued = Enqueue().ok(); });
  return is_queued;
}

void TimedTask::OnOwnerClosed() {
  stop.RequestStop();
  Fire();
}

// PeriodicTask ----------------------------------------------------------------

absl::Status PeriodicTask::Begin(absl::Duration period) {
  if (period <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError(
        absl::StrCat("weft: a period must be more than zero, not ",
                     absl::FormatDuration(period)));
  }
  keeps_call = true;
  period_ = period;
  own_context_ = context;
  due_ = After(period);
  return Arm(due_);
}

// A tick in progress is not among the owner's timers.
StopState* PeriodicTask::stop_parent() {
  return &executor->timers().closed().GetOrMake();
}

absl::Status PeriodicTask::ArmForNextTick() {
  const int64_t missed = absl::FromChrono(Clock::now() - due_) / period_;
  due_ = After(period_ * missed + period_, due_);
  context = own_context_;
  Rewind();
  absl::Status status = Arm(due_);
  return absl::IsFailedPrecondition(status) ? NotRunError() : status;
}

FutureTask* PeriodicTask::Finish() {
  if (is_inherited()) return this;
  Failure failure;
  if (std::exception_ptr no_memory = Catch([&] {
        failure = TakeFailure();
        if (failure.ok()) failure.status = ArmForNextTick();
      })) {
    failure.exception = std::move(no_memory);
  }
  if (failure.ok()) return nullptr;

  DestroyCall();
  context = {};
  own_context_ = {};
  if (!absl::IsCancelled(failure.status)) {
    const backend::NoCancellation no_cancellation;
    ABSL_LOG(ERROR) << "weft: " << Label()
                    << " failed, and will not be repeated: "
                    << (failure.exception ? Describe(failure.exception)
                                          : failure.status);
  }
  Fail(std::move(failure));
  return Continuation::Finish();
}

}  // namespace weft::internal
