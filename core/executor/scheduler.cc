#include "weft/executor/scheduler.h"

#include <algorithm>
#include <cstddef>
#include <new>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/context/thread_context.h"
#include "weft/executor/task.h"

namespace weft::internal {
namespace {

// Tasks that keep submitting tasks must starve neither those from outside nor
// older ones of their own. The second is rarer, as it breaks the depth-first
// order.
constexpr unsigned kOutsideEvery = 64;
constexpr unsigned kOldestEvery = 1021;

absl::Status StoppedError() {
  return absl::FailedPreconditionError("weft: the pool has been stopped");
}

// Built in place over an empty snapshot. Moving one that was only just written
// stalls the CPU for a tenth of what a small task costs.
void CaptureInto(Snapshot& empty, SpentContexts* spent) {
  absl::Cleanup on_exception = [&empty] { ::new (&empty) Snapshot(); };
  ::new (&empty) Snapshot(ThreadContext::Capture(spent));
  std::move(on_exception).Cancel();
}

bool IsClaimedTask(Task* task) {
  return task->future() != nullptr && task->future()->is_claimed();
}

}  // namespace

Scheduler::Scheduler(int workers, size_t max_queued)
    : states_(workers), idle_(workers, *this) {
  for (size_t i = 0; i < states_.size(); ++i) states_[i].index = i;
  if (max_queued > 0) limit_.emplace(max_queued);
}

Scheduler::~Scheduler() {
  while (wakers_ > 0) std::this_thread::yield();
}

size_t Scheduler::queued() const {
  if (limit_) return limit_->count();
  size_t count = shared_.size();
  for (const WorkerState& state : states_) count += state.own.size();
  return std::max<ptrdiff_t>(static_cast<ptrdiff_t>(count) - claimed_tasks_, 0);
}

bool Scheduler::HasWork() const {
  return shared_.size() > 0 ||
         std::ranges::any_of(states_, [](const WorkerState& state) {
           return state.own.size() > 0;
         });
}

absl::Status Scheduler::Add(Task& task, WorkerState* state,
                            absl::Time deadline) {
  if (is_inherited()) {
    return absl::FailedPreconditionError(
        "weft: fork left the pool's workers in the parent process");
  }
  if (stop_source_.stop_requested()) return StoppedError();
  CaptureInto(task.context, state != nullptr ? &state->spent : nullptr);
  if (FutureTask* const future = task.future()) {
    future->scheduler = this;
  }
  if (state == nullptr) return AddFromOutside(task, deadline);
  if (limit_) limit_->Exceed();
  absl::Cleanup on_failure = [this] { FreeRoom(); };
  state->own.Push(&task);
  std::move(on_failure).Cancel();
  if (idle_.NeedsWaking()) idle_.WakeIfNeeded();
  return absl::OkStatus();
}

absl::Status Scheduler::AddFromOutside(Task& task, absl::Time deadline) {
  if (limit_) {
    const bool has_room = limit_->Acquire(deadline, stop_source_);
    if (stop_source_.stop_requested()) {
      if (has_room) limit_->Release();
      return StoppedError();
    }
    if (!has_room) {
      return absl::ResourceExhaustedError(
          "weft: the pool's queue was still full at the deadline");
    }
  }
  absl::Cleanup on_failure = [this] { FreeRoom(); };
  bool wakes = false;
  const auto look = [&] {
    wakes = idle_.NeedsWaking();
    if (wakes) ++wakers_;
  };
  if (!shared_.Push(&task, look)) return StoppedError();
  std::move(on_failure).Cancel();
  if (wakes) {
    idle_.WakeIfNeeded();
    --wakers_;
  }
  return absl::OkStatus();
}

Task* Scheduler::TryNext(WorkerState& state) {
  if (state.is_new) return nullptr;
  Task* task = nullptr;
  ++state.turns;
  if (state.turns % kOutsideEvery == 0) {
    task = shared_.Pop(state.last_batch);
  } else if (state.turns % kOldestEvery == 0) {
    task = state.own.PopOldest();
  }
  if (task == nullptr) task = state.own.PopNewest();
  if (task == nullptr) task = shared_.Pop(state.last_batch);
  for (size_t i = 1; task == nullptr && i < states_.size(); ++i) {
    task = states_[(state.index + i) % states_.size()].own.PopOldest();
  }
  return task;
}

bool Scheduler::Claim(Task& task) {
  if (task.future() != nullptr && !task.future()->Claim()) {
    DropClaimedTask(task);
    return false;
  }
  FreeRoom();
  return true;
}

Task* Scheduler::Next(WorkerState& state) {
  const auto await = [&] {
    if (std::exchange(state.is_new, false)) return idle_.AwaitFirstWork();
    const bool is_streaming = std::exchange(state.last_batch, 0) > 1;
    return idle_.AwaitWork(is_streaming ? &shared_.arrivals() : nullptr);
  };
  while (await()) {
    if (Task* const task = TryNext(state)) {
      if (HasWork()) idle_.WakeIfNeeded();
      return task;
    }
  }
  return nullptr;
}

bool Scheduler::TryClaimInline(FutureTask& task, WorkerState& state) {
  if (task.is_claimed()) return false;
  // Usually it is the task that the caller submitted last.
  if (state.own.PeekNewest() == &task && state.own.PopNewest() != nullptr) {
    task.ClaimUncontested();
  } else {
    // It stays in its queue, claimed, so the runner needs a hold of its own.
    if (!task.Claim()) return false;
    task.Retain();
    ++claimed_tasks_;
    while (Task* const claimed = state.own.PopOldestIf(IsClaimedTask))
      DropClaimedTask(*claimed);
  }
  while (claimed_tasks_ > 0) {
    Task* const claimed = state.own.PopNewestIf(IsClaimedTask);
    if (claimed == nullptr) break;
    DropClaimedTask(*claimed);
  }
  FreeRoom();
  return true;
}

void Scheduler::DropClaimedTask(Task& claimed) {
  --claimed_tasks_;
  claimed.future()->Release();
}

void Scheduler::RequestStop() {
  stop_source_.request_stop();
  if (limit_) limit_->WakeAll();
}

}  // namespace weft::internal
