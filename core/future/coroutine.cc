#include "weft/future/coroutine.h"

#include <cstddef>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/call.h"
#include "weft/binding/result.h"
#include "weft/context/thread_context.h"
#include "weft/executor/executor.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/future/dependent.h"
#include "weft/future/place.h"
#include "weft/future/timed_task.h"
#include "weft/stop/current_stop.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

// Stops a task, and all that it depends on, when another state is stopped.
class TaskStopper final : public StopState {
 public:
  static StopPtr New(FutureTask& task, StopState& followed) {
    return StopPtr(new TaskStopper(task, followed));
  }

 private:
  TaskStopper(FutureTask& task, StopState& followed)
      : StopState(StopParents{.other = &followed}), task_(Pin(task)) {}

  void OnStop() override { internal::RequestStop(*task_); }

  const Pinned<> task_;
};

}  // namespace

// It has no owner, and is never done. Its first pin lasts until Finish.
class Resumption final : public TimedTask {
 public:
  Coroutine* coroutine = nullptr;
  // For ResumeOn and Delay: where to say that a stop has come.
  absl::Status* outcome = nullptr;
  StopPtr scope_follower;

  // If either fails, it will not run, and the caller must call Finish or Skip.
  bool GoAfter(OwnedTask& awaited);
  absl::Status GoAfter(std::optional<absl::Duration> delay) {
    absl::Cleanup on_exception = [this] { Finish(); };
    absl::Status status = delay ? Begin(*delay) : Enqueue();
    std::move(on_exception).Cancel();
    return status;
  }
  FutureTask* Finish() override;
  FutureTask* Skip(Failure reason) override;

 private:
  // A stop cuts short what the coroutine is waiting for, and not the coroutine.
  bool IsCancelled() const override { return false; }
  FutureTask* OnReady(FutureTask& /*input*/) override { return Dispatch(); }
  void Invoke(TokenGetter /*get_token*/) override { Resume(); }
  FutureTask* RunHere() override {
    Resume();
    if (Worker* const worker = Worker::Current()) worker->ResetIfBetweenTasks();
    return Finish();
  }
  void Resume();

  // It has no result.
  void SetStatus(absl::Status /*status*/) override {}
  void* value_place() override { return nullptr; }
  bool has_succeeded() override { return true; }
  std::optional<absl::Status> DropValue() override { return std::nullopt; }

  FutureTask* ended_ = nullptr;  // The coroutine, if it has.
};

bool Resumption::GoAfter(OwnedTask& awaited) {
  FutureTask& task = *awaited;
  {
    const std::lock_guard lock(mutex_);
    input_ = std::move(awaited);
    TellHelper();
  }
  if (stop.stop_requested()) RequestStop(task);
  if (task.Subscribe(*this)) return true;
  const std::lock_guard lock(mutex_);
  awaited = std::move(input_);
  return false;
}

void Resumption::Resume() {
  if (outcome != nullptr && stop.stop_requested()) *outcome = NotRunError();
  coroutine->ended_ = &ended_;
  coroutine->handle_.resume();
}

FutureTask* Resumption::Skip(Failure reason) {
  coroutine->Attach();
  coroutine->Fail(std::move(reason));
  coroutine->ended_ = &ended_;
  coroutine->End();
  return Finish();
}

FutureTask* Resumption::Finish() {
  const Pinned<> self(this);
  Continuation::Finish();
  scope_follower = nullptr;
  return ended_;
}

// Entering and leaving --------------------------------------------------------

Coroutine::Coroutine() {
  ThreadContext::Current();  // Now, so that the first Attach cannot fail.
  Snapshot snapshot;
  ThreadContext::CaptureInto(snapshot);
  frame_.values = std::move(snapshot.values);
  entrances_ = std::move(snapshot.entrances);
}

void Coroutine::Attach() {
  if (thread_ != nullptr) return;
  ThreadContext::Current().Attach(frame_);
  thread_ = ThreadState::Current();
  std::swap(thread_->work, other_work_);
  other_task_ = thread_->activity.task.Exchange(name());
}

void Coroutine::Enter() {
  if (thread_ != nullptr) return;
  Attach();
  if (entrances_ != nullptr) {
    ThreadContext::Current().EnterPropagated(std::move(entrances_));
  }
  if (stop.state() != nullptr) FollowPool();
}

void Coroutine::Leave() {
  entrances_ = ThreadContext::Current().CapturePropagated();
  Detach();
}

void Coroutine::Detach() {
  ThreadContext::Current().Detach();
  thread_->activity.task.set(other_task_);
  std::swap(std::exchange(thread_, nullptr)->work, other_work_);
  ended_ = nullptr;
  has_left_ = true;
}

StopState& Coroutine::GetStop() {
  StopState& state = stop.GetOrMake();
  FollowPool();
  return state;
}

void Coroutine::FollowPool() {
  const Worker* const worker = Worker::Current();
  const Executor* const pool =
      worker != nullptr ? &worker->scheduler() : nullptr;
  if (pool == followed_pool_) return;
  pool_follower_ = pool != nullptr
                       ? TaskStopper::New(*this, worker->state().GetStop())
                       : nullptr;
  followed_pool_ = pool;
  if (pool != nullptr) pool_follower_->Connect();
}

// Suspending ------------------------------------------------------------------

FutureTask* Coroutine::input(size_t index) const {
  return index == 0 ? resumption_.get() : nullptr;
}

// Leaves, unless it throws. The result is the Resumption's first pin.
Pinned<Resumption> Coroutine::Suspend(Place where_to) {
  Pinned<Resumption> next(NewTask<Resumption>(where));
  next->coroutine = this;
  next->set_place(std::move(where_to));
  // Inside a ScopedStopToken, that token counts and the coroutine's does not.
  next->is_shielded = thread_->work != this;
  StopPtr follower =
      next->is_shielded ? TaskStopper::New(*next, CurrentStop()) : nullptr;
  Leave();

  Pinned<> previous = internal::Pin<FutureTask>(*next);
  {
    const std::lock_guard lock(mutex_);
    resumption_.swap(previous);
    TellHelper();
  }
  next->scope_follower = std::move(follower);
  if (next->is_shielded) {
    next->scope_follower->Connect();
  } else if (stop.stop_requested()) {
    next->stop.RequestStop();
  }
  return next;
}

// Once the Resumption is under way, none of these may touch the coroutine.

bool Coroutine::SuspendFor(OwnedTask& awaited) {
  Resumption& next = *Suspend(Place::Current()).release();
  if (next.GoAfter(awaited)) return true;
  next.Finish();
  return false;
}

bool Coroutine::SuspendToMove(Place where_to, absl::Status& outcome) {
  Resumption& next = *Suspend(std::move(where_to)).release();
  next.outcome = &outcome;
  absl::Status status = next.GoAfter(std::nullopt);
  if (status.ok()) return true;
  outcome = std::move(status);
  next.Finish();
  return false;
}

bool Coroutine::SuspendToSleep(absl::Duration duration, absl::Status& outcome) {
  Place home = Place::Current();
  const bool must_wait = !home.is_nowhere() || duration > absl::ZeroDuration();
  Resumption& next = *Suspend(std::move(home)).release();
  next.outcome = &outcome;
  absl::Status status = must_wait ? next.GoAfter(duration) : absl::OkStatus();
  if (must_wait && status.ok()) return true;
  if (absl::IsFailedPrecondition(status)) {
    // Its place has stopped. A loop that ignored the failure would spin.
    CompleteIfAny(next.Skip({.status = std::move(status)}));
    return true;
  }
  outcome = next.stop.stop_requested() ? NotRunError() : status;
  next.Finish();
  return false;
}

// Ending ----------------------------------------------------------------------

void Coroutine::End() {
  std::exchange(handle_, nullptr).destroy();
  TearDown();
}

void Coroutine::OnFrameDestroyed() {
  if (handle_ == nullptr) return;
  handle_ = nullptr;
  Attach();
  Fail(absl::AbortedError("weft: the suspended coroutine was destroyed"));
  TearDown();
}

void Coroutine::TearDown() {
  ThreadContext::Current().EndFrame();
  FutureTask** const ended = ended_;
  const bool is_unshared = !has_left_ && stop.state() == nullptr;
  Detach();
  ThreadContext::Current().Release(std::move(frame_.values));
  entrances_ = nullptr;
  if (is_unshared) return CompleteAlone();  // Its caller has no Future yet.
  pool_follower_ = nullptr;
  if (StopState* const state = stop.state()) state->End();
  {
    std::unique_lock lock(mutex_);
    const Pinned<> last = std::move(resumption_);
    lock.unlock();
  }
  // A Resumption completes it later, so that a chain does not recurse.
  if (ended != nullptr) {
    *ended = this;
  } else {
    Complete();
  }
}

}  // namespace weft::internal
