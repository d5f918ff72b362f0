#include "weft/thread/os_thread.h"

#include <algorithm>
#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/countdown.h"
#include "weft/seam/fork.h"
#include "weft/seam/threads.h"
#include "weft/thread/spin.h"

namespace weft::internal {

absl::Status OsThread::Start(const backend::StartRequest& request) {
  absl::Status status = backend::StartThread(native_, request);
  if (status.ok()) holders_.Retain();
  return status;
}

absl::Status OsThread::Adopt() {
  is_adopted_ = true;
  return backend::AdoptThread(native_);
}

void OsThread::Release() {
  if (!is_inherited_ && holders_.Release()) {
    backend::ReleaseThread(native_, has_exited_);
  }
}

bool OsThread::IsCaller() const {
  // Once the thread is gone, the OS may give its handle to another.
  return !has_exited_ && !is_inherited_ && backend::IsCurrentThread(native_);
}

bool OsThread::WaitFor(absl::Duration timeout) {
  if (has_exited_) return true;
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
  // In slices, as no OS takes every length of timeout.
  for (;;) {
    const absl::Duration left = countdown.left();
    if (left <= absl::ZeroDuration()) return poll();
    if (AwaitExit(std::min(left, absl::Hours(1)))) return true;
  }
}

bool OsThread::Watch() {
  if (is_adopted_) return false;
  holders_.Retain();
  is_watched_ = true;
  return true;
}

bool OsThread::HasExited() {
  const std::unique_lock lock(exit_mutex_, std::try_to_lock);
  return lock.owns_lock() && AwaitExit(absl::ZeroDuration());
}

bool OsThread::AwaitExit(absl::Duration timeout) {
  if (has_exited_) return true;
  if (!backend::AwaitExit(native_, timeout)) return false;
  has_exited_ = true;
  if (is_watched_) Release();  // So that the stack can be reused at once.
  return true;
}

void OsThread::RecoverFromFork(bool is_caller) {
  std::construct_at(&exit_mutex_);
  if (is_caller) {
    backend::RenewAfterFork(native_);
  } else {
    is_inherited_ = true;
  }
}

}  // namespace weft::internal
