#include "weft/executor/task.h"

#include <atomic>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/outcome.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/worker.h"
#include "weft/thread/spin.h"

namespace weft::internal {

std::stop_token Task::stop_token() {
  return Worker::Current()->scheduler().stop_token();
}

bool FutureTask::is_done() const {
  // Acquire: pairs with Complete, which follows the writing of the result.
  return (flags_.load(std::memory_order_acquire) & kIsDone) != 0;
}

void FutureTask::Complete() {
  if (is_solo_) return flags_.store(kIsDone, std::memory_order_relaxed);
  // One word holds both flags, so either we see the sleeper or it sees us done.
  if (flags_.fetch_or(kIsDone, std::memory_order_release) & kHasSleeper) {
    const absl::MutexLock wake(&mutex_);
  }
}

void FutureTask::Release() {
  if (is_solo_ && holds_ > 1) return holds_.store(1, std::memory_order_relaxed);
  // Acquire-release: the last holder's clean-up follows the other's use.
  if (holds_.load(std::memory_order_acquire) != 1 &&
      holds_.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  if (exception) TerminateWith(std::move(exception));
  if (const absl::Status lost = DropResult(); !lost.ok()) {
    LogUncollected("a pool's task", lost);
  }
  delete this;
}

inline bool FutureTask::RunOnWorker() {
  Worker* const worker = Worker::Current();
  return worker == nullptr || &worker->scheduler() != scheduler || is_done() ||
         worker->TryRunInline(*this);
}

bool FutureTask::WaitFor(absl::Duration timeout) {
  if (is_inherited()) return true;
  if (timeout == absl::InfiniteDuration() && !RunOnWorker()) return true;
  const auto done = [this] { return is_done(); };
  if (done()) return true;
  if (timeout <= absl::ZeroDuration()) return false;
  if (SpinUntil(done)) return true;
  const backend::NoCancellation no_cancellation;
  const absl::MutexLock lock(&mutex_);
  flags_ |= kHasSleeper;
  return mutex_.AwaitWithTimeout(absl::Condition(&done), timeout);
}

absl::Status FutureTask::Collect() {
  if (is_inherited()) {
    return absl::FailedPreconditionError(
        "weft: Get: the task was lost in fork");
  }
  if (!RunOnWorker()) {
    return absl::FailedPreconditionError(
        "weft: Get: a task cannot wait for itself");
  }
  if (!is_done()) WaitFor(absl::InfiniteDuration());
  if (exception) Rethrow(std::exchange(exception, nullptr));
  if (has_result()) return absl::OkStatus();
  return absl::AbortedError("weft: Get: the task ended without returning");
}

}  // namespace weft::internal
