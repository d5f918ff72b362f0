#include "weft/executor/task.h"

#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/executor/worker.h"
#include "weft/seam/process_exit.h"

namespace weft::internal {

void FutureTask::Delete() {
  if (const Failure failure = Drop(); !failure.ok()) failure.Log(Label());
  delete this;
}

absl::Status FutureTask::Await(bool has_only_handle) {
  if (done_.is_set()) return absl::OkStatus();
  if (witness_.is_inherited()) {
    return absl::FailedPreconditionError(
        "weft: Get: fork left the task in the parent process");
  }
  Worker* const worker = Worker::Current();
  if (worker != nullptr && &worker->scheduler() == scheduler) {
    if (worker->TryRunInline(*this)) {
      has_only_handle ? done_.SetWithoutWaking() : Complete();
      return absl::OkStatus();
    }
    if (std::optional<absl::Status> status = worker->TryStandIn(*this)) {
      return *std::move(status);
    }
  }
  if (backend::OtherThreadsWereKilled())
    return Failure::Aborted(Label()).status;
  done_.Wait();
  return absl::OkStatus();
}

bool FutureTask::WaitFor(absl::Duration timeout) {
  if (timeout == absl::InfiniteDuration()) {
    // Get will meet any other failure at once.
    return !absl::IsResourceExhausted(Await(/*has_only_handle=*/false));
  }
  return witness_.is_inherited() || backend::OtherThreadsWereKilled() ||
         done_.WaitFor(timeout);
}

}  // namespace weft::internal
