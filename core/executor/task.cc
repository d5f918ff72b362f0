#include "weft/executor/task.h"

#include <atomic>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/worker.h"
#include "weft/seam/process_exit.h"

namespace weft::internal {

void FutureTask::Complete() {
  if (is_solo_) return done_.SetUnshared();
  done_.Set();
}

void FutureTask::Release() {
  if (is_solo_ && holds_ > 1) return holds_.store(1, std::memory_order_relaxed);
  // Acquire-release: the last holder's clean-up follows the other's use.
  if (holds_.load(std::memory_order_acquire) != 1 &&
      holds_.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  Discard();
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
  return is_done() || backend::OtherThreadsWereKilled() ||
         done_.WaitFor(timeout);
}

absl::Status FutureTask::Collect() {
  if (is_inherited()) {
    return absl::FailedPreconditionError(
        "weft: Get: fork left the task in the parent process");
  }
  if (!RunOnWorker()) {
    return absl::FailedPreconditionError(
        "weft: Get: a task cannot wait for itself");
  }
  if (!is_done()) WaitFor(absl::InfiniteDuration());
  return absl::OkStatus();
}

}  // namespace weft::internal
