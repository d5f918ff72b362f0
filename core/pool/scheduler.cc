#include "weft/pool/scheduler.h"

#include <algorithm>
#include <cstddef>
#include <new>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/internal/thread_context.h"
#include "weft/pool/task.h"

namespace weft::internal {
namespace {

// Tasks that keep submitting tasks must starve neither those from outside nor
// their own elders. The second is rarer, as it breaks the depth-first order.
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

bool IsHusk(Task* task) {
  return task->future() != nullptr && task->future()->is_claimed();
}

}  // namespace

Scheduler::Scheduler(int workers, size_t max_queued)
    : seats_(workers), idle_(workers, *this) {
  for (size_t i = 0; i < seats_.size(); ++i) seats_[i].index = i;
  if (max_queued > 0) limit_.emplace(max_queued);
}

Scheduler::~Scheduler() {
  while (wakers_ > 0) std::this_thread::yield();
}

size_t Scheduler::queued() const {
  if (limit_) return limit_->count();
  size_t count = shared_.size();
  for (const Seat& seat : seats_) count += seat.own.size();
  return std::max<ptrdiff_t>(static_cast<ptrdiff_t>(count) - husks_, 0);
}

bool Scheduler::HasWork() const {
  return shared_.size() > 0 ||
         std::ranges::any_of(
             seats_, [](const Seat& seat) { return seat.own.size() > 0; });
}

absl::Status Scheduler::Add(Task& task, Seat* seat, absl::Time deadline) {
  if (is_lost()) {
    return absl::FailedPreconditionError("weft: the pool was lost in fork");
  }
  if (stop_source_.stop_requested()) return StoppedError();
  CaptureInto(task.context, seat != nullptr ? &seat->spent : nullptr);
  if (FutureTask* const future = task.future()) {
    future->scheduler = this;
  }
  if (seat == nullptr) return AddFromOutside(task, deadline);
  if (limit_) limit_->Exceed();
  absl::Cleanup on_failure = [this] { FreeRoom(); };
  seat->own.Push(&task);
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

Task* Scheduler::TryNext(Seat& seat) {
  if (seat.is_new) return nullptr;
  Task* task = nullptr;
  ++seat.turns;
  if (seat.turns % kOutsideEvery == 0) {
    task = shared_.Pop(seat.last_batch);
  } else if (seat.turns % kOldestEvery == 0) {
    task = seat.own.PopOldest();
  }
  if (task == nullptr) task = seat.own.PopNewest();
  if (task == nullptr) task = shared_.Pop(seat.last_batch);
  for (size_t i = 1; task == nullptr && i < seats_.size(); ++i) {
    task = seats_[(seat.index + i) % seats_.size()].own.PopOldest();
  }
  return task;
}

bool Scheduler::Claim(Task& task) {
  if (task.future() != nullptr && !task.future()->Claim()) {
    DropHusk(task);
    return false;
  }
  FreeRoom();
  return true;
}

Task* Scheduler::Next(Seat& seat) {
  const auto await = [&] {
    if (std::exchange(seat.is_new, false)) return idle_.AwaitFirstWork();
    const bool is_streaming = std::exchange(seat.last_batch, 0) > 1;
    return idle_.AwaitWork(is_streaming ? &shared_.arrivals() : nullptr);
  };
  while (await()) {
    if (Task* const task = TryNext(seat)) {
      if (HasWork()) idle_.WakeIfNeeded();
      return task;
    }
  }
  return nullptr;
}

bool Scheduler::Snatch(FutureTask& task, Seat& seat) {
  if (task.is_claimed()) return false;
  // Usually it is the task that the caller submitted last.
  if (seat.own.PeekNewest() == &task && seat.own.PopNewest() != nullptr) {
    task.ClaimUncontested();
  } else {
    // It stays in its queue as a husk, so the runner needs a hold of its own.
    if (!task.Claim()) return false;
    task.Retain();
    ++husks_;
    while (Task* const husk = seat.own.PopOldestIf(IsHusk)) DropHusk(*husk);
  }
  while (husks_ > 0) {
    Task* const husk = seat.own.PopNewestIf(IsHusk);
    if (husk == nullptr) break;
    DropHusk(*husk);
  }
  FreeRoom();
  return true;
}

void Scheduler::DropHusk(Task& husk) {
  --husks_;
  husk.future()->Release();
}

void Scheduler::RequestStop() {
  stop_source_.request_stop();
  if (limit_) limit_->WakeAll();
}

}  // namespace weft::internal
