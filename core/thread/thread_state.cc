// Holding a thread, waiting for it and letting go. See thread_state.h.

#include "weft/thread/thread_state.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/base/annotate.h"
#include "weft/base/countdown.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/outcome.h"
#include "weft/thread/registry.h"
#include "weft/thread/spin.h"

namespace weft::internal {
namespace {

constinit std::atomic<uint64_t> next_id = 1;

// Returns true for the last holder.
bool Drop(std::atomic<int>& holds) {
  return holds.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

}  // namespace

void Releaser::operator()(ThreadState* state) const {
  if (!Drop(state->object_holds_)) return;
  // First, or the registry could be looking at a half-destroyed object.
  if (state->is_registered_) Registry::Remove(*state);
  delete state;
}

ThreadState::ThreadState() : id_(next_id++) {}

ThreadState::~ThreadState() = default;

StatePtr<> ThreadState::Share() {
  // Relaxed: the caller's own hold keeps the object, and publishes nothing.
  object_holds_.fetch_add(1, std::memory_order_relaxed);
  return StatePtr<>(this);
}

bool ThreadState::TryRetain() {
  // Relaxed: the registry's lock keeps the object while we look.
  int holds = object_holds_.load(std::memory_order_relaxed);
  while (holds > 0 && !object_holds_.compare_exchange_weak(
                          holds, holds + 1, std::memory_order_relaxed)) {
  }
  return holds > 0;
}

bool ThreadState::Watch() {
  if (is_adopted_) return false;
  ++os_thread_holds_;
  is_watched_ = true;
  return true;
}

void ThreadState::Unwatch() {
  if (is_watched_ && is_watched_.exchange(false)) ReleaseOsThread();
}

void ThreadState::ReleaseOsThread() {
  if (!is_inherited_ && Drop(os_thread_holds_)) {
    backend::ReleaseThread(*this, has_exited_);
  }
}

void ThreadState::ReleaseResult() {
  if (is_inherited_ || !Drop(result_holds_)) return;
  if (exception_) TerminateWith(TakeException());
  if (const absl::Status lost = DropResult(); !lost.ok()) {
    LogUncollected(Label(), lost);
  }
}

absl::Status ThreadState::CheckJoinable() {
  if (is_inherited_) {
    return Annotate(absl::FailedPreconditionError("Join: it was lost in fork"));
  }
  if (IsCaller()) {
    return Annotate(
        absl::FailedPreconditionError("Join: it cannot join itself"));
  }
  return absl::OkStatus();
}

bool ThreadState::IsCaller() const {
  // Once the thread has exited, the OS may give its identity to another.
  return !has_exited_ && !is_inherited_ && backend::IsCurrentThread(*this);
}

absl::Status ThreadState::Collect() {
  WaitFor(absl::InfiniteDuration());
  // Windows ends the other threads as the process exits, and their locks stay.
  const bool was_killed = phase_ != Phase::kFinished;
  ReleaseOsThread();
  Rethrow(TakeException());
  if (has_result()) return absl::OkStatus();
  const absl::Status aborted =
      absl::AbortedError("Join: it ended without returning");
  return was_killed ? internal::Annotate("weft: thread", aborted)
                    : Annotate(aborted);
}

void ThreadState::Abandon() {
  ReleaseResult();
  ReleaseOsThread();
}

void ThreadState::Dispose() {
  RequestStop();
  if (!is_inherited_ && !IsCaller()) WaitFor(absl::InfiniteDuration());
  Abandon();
}

bool ThreadState::WaitFor(absl::Duration timeout) {
  // Join would not block for these either: it fails at once.
  if (has_exited_ || is_inherited_ || IsCaller()) return true;
  const std::lock_guard lock(exit_mutex_);
  const auto poll = [this] { return AwaitExit(absl::ZeroDuration()); };
  if (timeout <= absl::ZeroDuration()) return poll();

  const Countdown countdown(timeout);
  if (backend::GetTraits().polls_cheaply && SpinUntil(poll)) return true;
  if (timeout == absl::InfiniteDuration()) {
    while (!AwaitExit(timeout)) {
    }
    return true;
  }
  // In slices that fit every OS's idea of a time-out.
  for (;;) {
    const absl::Duration left = countdown.left();
    if (left <= absl::ZeroDuration()) return poll();
    if (AwaitExit(std::min(left, absl::Hours(1)))) return true;
  }
}

bool ThreadState::WaitUntil(absl::Time deadline) {
  // Now and then, look whether someone has set the clock.
  while (!WaitFor(std::min(deadline - absl::Now(), absl::Seconds(10)))) {
    if (absl::Now() >= deadline) return false;
  }
  return true;
}

bool ThreadState::HasExited() {
  const std::unique_lock lock(exit_mutex_, std::try_to_lock);
  return lock.owns_lock() && AwaitExit(absl::ZeroDuration());
}

bool ThreadState::AwaitExit(absl::Duration timeout) {
  if (has_exited_) return true;
  if (!backend::AwaitExit(*this, timeout)) return false;
  has_exited_ = true;
  Unwatch();  // Nothing is left to wait for, and the stack can be reused.
  return true;
}

bool ThreadState::RequestStop() {
  // A lost thread may have held the stop state's lock, and hears nothing.
  if (is_inherited_) return false;
  const bool is_first = !stop_requested_.exchange(true);
  return stop_source_.stop_possible() ? stop_source_.request_stop() : is_first;
}

bool ThreadState::stop_requested() const {
  return stop_requested_ || stop_source_.stop_requested();
}

std::string ThreadState::Label() {
  const std::lock_guard lock(mutex_);
  const std::string& name = settings_.name();
  if (name.empty()) return absl::StrCat("thread ", id_);
  return absl::StrCat("thread ", id_, " \"", name, "\"");
}

absl::Status ThreadState::Annotate(const absl::Status& status) {
  if (status.ok()) return status;
  return internal::Annotate(absl::StrCat("weft: ", Label()), status);
}

void ThreadState::RecoverFromFork() {
  // Threads that no longer exist may hold these.
  std::construct_at(&mutex_);
  std::construct_at(&exit_mutex_);
  if (this == Current()) {
    backend::RenewAfterFork(*this);
    return;
  }
  // It was caught at any point of its work, so none of it may be destroyed.
  ++object_holds_;
  is_inherited_ = true;
  phase_ = Phase::kFinished;
  settings_.Lose();
}

}  // namespace weft::internal
