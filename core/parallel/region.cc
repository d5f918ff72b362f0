#include "weft/parallel/region.h"

#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "weft/base/annotate.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/context/propagators.h"
#include "weft/context/thread_context.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/executor/workers.h"
#include "weft/future/access.h"
#include "weft/future/dependent.h"
#include "weft/parallel/job_stack.h"
#include "weft/shared/processor.h"
#include "weft/stop/current_stop.h"
#include "weft/thread.h"
#include "weft/thread/spin.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_state.h"
#include "weft/thread_pool.h"

namespace weft::internal {
namespace {

// Below this, forks go on on a new thread's stack.
uintptr_t StackFloor(ThreadState& thread) {
  if (const Worker* const worker = Worker::Current())
    return worker->stack_floor();
  thread.lifecycle().AwaitSetUp();
  // Half of what is left. The caller may be on a stack of another library's.
  constexpr size_t kIfUnknown = 64 << 10;
  const size_t used = thread.stack_top - StackPosition();
  return StackPosition() - (used < thread.stack_size
                                ? (thread.stack_size - used) / 2
                                : kIfUnknown);
}

absl::Status InheritedError() {
  return absl::FailedPreconditionError(
      "weft: fork left the pool's workers in the parent process");
}

bool IsReal(const Failure& failure) {
  return !failure.ok() && !absl::IsCancelled(failure.status);
}

}  // namespace

constinit thread_local Region* Region::current_ = nullptr;

// Opening and closing
// -----------------------------------------------------------

Region::Region(PoolAndPlace call, Scheduler& scheduler, StopState& parent,
               Snapshot snapshot)
    // We cannot see whether another library's state has changed.
    : reusable_for_(HasPropagators() ? nullptr : &call.pool),
      thread_(ThreadState::CurrentOrDie()),
      context_(ThreadContext::Current()),
      stack_(JobStack::Own(scheduler)),
      stack_floor_(current_ != nullptr ? current_->stack_floor_
                                       : StackFloor(thread_)),
      snapshot_(std::move(snapshot)),
      call_(call),
      scheduler_(scheduler),
      threads_(call.pool.workers_->size() + 1),
      base_(stack_.size()),
      parent_stop_(parent) {
  context_.Push(context_.Copy(snapshot_));
  scheduler.float_mode().MakeCurrent();
  thread_.work = this;
  current_ = this;
}

Region::~Region() {
  // Elsewhere it is left for the next call, since it takes nobody's room.
  if (base_ == 0 && scheduler_.is_bounded()) stack_.WithdrawInvitation();
  current_ = outer_;
  thread_.work = outer_work_;
  thread_.activity.task.set(outer_task_);
  if (own_stop_ != nullptr) own_stop_->End();
  context_.Pop();
  float_mode_.MakeCurrent();
}

absl::Status Region::Open(PoolAndPlace call, Body body) {
  const Scheduler& scheduler = call.pool.workers_->scheduler();
  if (scheduler.is_inherited()) return InheritedError();
  if (scheduler.refuses_work()) {
    for (const Region* region = current_; region != nullptr;
         region = region->outer_) {
      if (&region->scheduler_ == &scheduler) return NotRunError();
    }
    return absl::FailedPreconditionError("weft: the pool has been stopped");
  }
  StopState& parent = CurrentStop();
  if (current_ != nullptr && StackPosition() <= current_->stack_floor_) {
    return RunOnNewStack(call, parent, body);
  }
  return Run(call, parent, body);
}

absl::Status Region::Run(PoolAndPlace call, StopState& parent, Body body) {
  Snapshot snapshot;
  ThreadContext::CaptureInto(snapshot);
  Region region(call, call.pool.workers_->scheduler(), parent,
                std::move(snapshot));
  if (region.outer_ == nullptr)
    region.stack_.set_has_outsider(Worker::Current() == nullptr);
  return region.IsStopped() ? NotRunError() : body(region);
}

// On a worker, Get finds a stand-in. Any other caller must not wait for a
// worker, since they may all be waiting for it.
absl::Status Region::RunOnNewStack(PoolAndPlace call, StopState& parent,
                                   Body body) {
  constexpr char kTooDeep[] =
      "weft: a parallel call is nested too deeply for the caller's stack";
  const auto run = [&] { return Run(call, parent, body); };
  if (call.pool.CurrentWorker().has_value()) {
    auto future = call.pool.Submit(run);
    if (!future.ok()) return future.status();
    // It refers to this frame, so if no stand-in can start it must be
    // withdrawn.
    const OwnedTask task = FutureAccess::Take(*future);
    const auto await = [&] {
      return task->Await(/*has_only_handle=*/false, InCycle::kWaits);
    };
    bool has_ended = false;
    Catch([&] { has_ended = await().ok(); });
    if (!has_ended && RequestStop(*task)) await().IgnoreError();
    absl::Status status = TakeResult<absl::Status>(*task);
    if (has_ended || !absl::IsCancelled(status)) return status;
    return absl::ResourceExhaustedError(kTooDeep);
  }
  Failure failure;
  // Its destructor waits, since Join could fail.
  if (const auto thread = Spawn(
          [&] { failure.exception = Catch([&] { failure.status = run(); }); });
      !thread.ok()) {
    return Annotate(kTooDeep, thread.status());
  }
  return std::move(failure).Deliver();
}

void Region::RunStolen(ForkState& fork) {
  const Region& forker = *fork.job.region;
  Scheduler& scheduler = forker.scheduler_;
  Failure& failure = fork.failure;
  failure.exception = Catch([&] {
    Region region(forker.call_, scheduler, fork, forker.snapshot_);
    region.stack_.set_has_outsider(forker.stack_.has_outsider());
    region.thread_.activity.task.set({&region, forker.call_.where});
    failure.status =
        region.IsStopped() ? NotRunError() : fork.job.run(fork.job, region);
  });
  if (scheduler.is_inherited()) return;
  if (!failure.ok()) fork.NoteFailure();
  fork.thief->Announce(fork);
}

bool Region::HasPoolsFloatMode() const {
  return FloatMode::Current() == scheduler_.float_mode();
}

// Stops -----------------------------------------------------------------------

StopState& Region::OwnStop() {
  if (own_stop_ == nullptr) {
    own_stop_.reset(new (std::nothrow) CachedStop(
        {.work = &parent_stop_, .other = &scheduler_.stop_state()}));
    if (own_stop_ == nullptr) ThrowBadAlloc();
  }
  return *own_stop_;
}

bool Region::IsStoppedAsAWhole() {
  return parent_stop_.stop_requested() || scheduler_.refuses_work();
}

bool Region::LookForStop() {
  const uint64_t stops = StopState::stops();
  // With no fork of its own under way, it needs no lock.
  if (stack_.size() == base_ ? IsStoppedAsAWhole() : stack_.IsStopped(*this)) {
    return true;
  }
  looked_at_ = stops;
  return false;
}

// Joining ---------------------------------------------------------------------

std::optional<absl::Status> Region::Join(size_t index,
                                         const absl::Status& first) {
  const ForkPtr fork = stack_.FinishPop(index);
  if (fork == nullptr) return std::nullopt;
  if (fork->thief == nullptr) {
    fork->End();
    return std::nullopt;
  }
  Failure own = {.status = first};
  const bool own_came_first = !own.ok() && fork->NoteFailure();
  Failure other = AwaitThief(index, *fork);
  // A half that the other's failure has cancelled is no cause.
  if (own.ok() || (IsReal(other) && !(IsReal(own) && own_came_first))) {
    std::swap(own, other);
  }
  Log(other);
  return std::move(own).Deliver();
}

void Region::Abandon(size_t index) {
  if (stack_.TryPop(index)) return;
  const ForkPtr fork = stack_.FinishPop(index);
  if (fork == nullptr) return;
  if (fork->thief == nullptr) return fork->End();
  fork->NoteFailure();
  Log(AwaitThief(index, *fork));
}

// Until the thief is done, all of its jobs are parts of ours. So we can run
// those meanwhile, and yet never anything unrelated. Only a worker may: the
// thief would wait for us, and a part that waits for the pool needs a worker
// that does not.
Failure Region::AwaitThief(size_t index, ForkState& fork) {
  JobStack& thief = *fork.thief;
  const bool helps =
      StackPosition() > stack_floor_ && call_.pool.CurrentWorker().has_value();
  while (!fork.is_done && !scheduler_.is_inherited()) {
    if (const ForkPtr part = helps ? thief.TrySteal(stack_, &fork) : nullptr) {
      RunStolen(*part);
    } else if (!SpinUntil([&] {
                 return fork.is_done || (helps && thief.CanBeRobbed());
               })) {
      if (!helps) scheduler_.WakeForQueued();  // To take our CPU.
      thief.Await(fork, helps);
    }
  }
  fork.End();
  stack_.PopStolen(index);
  return fork.is_done ? std::move(fork.failure) : Failure{InheritedError()};
}

void Region::Log(const Failure& failure) const {
  if (!IsReal(failure)) return;
  failure.Log(absl::StrCat("a part of the parallel work started at ",
                           call_.where.file_name(), ":", call_.where.line()));
}

}  // namespace weft::internal
