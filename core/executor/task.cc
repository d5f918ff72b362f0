#include "weft/executor/task.h"

#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/executor/executor.h"
#include "weft/executor/task_wait.h"
#include "weft/executor/worker.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"

namespace weft::internal {
namespace {

// Completing a task can run user code, which can complete another: it may set a
// Promise, or destroy one. Past this depth, the inner one is put off until the
// one around it returns, or waits.
constexpr int kMaxCompletionDepth = 16;

struct Completions {
  int depth = 0;
  FutureTask* put_off = nullptr;  // Linked by `interrupted`.
};
constinit thread_local Completions completions;

}  // namespace

// A message would take an allocation.
absl::Status NotRunError() { return absl::CancelledError(); }

absl::Status EmptyCallableError() {
  return absl::InvalidArgumentError(
      "weft: the task's callable is null or empty");
}

std::string FutureTask::Label() const {
  if (where.line() == 0) return "a task";
  return absl::StrCat("a task started at ", where.file_name(), ":",
                      where.line());
}

bool FutureTask::AdmitSlowly() {
  if (!stop.stop_requested()) return true;
  Fail(NotRunError());
  return false;
}

// Completing ------------------------------------------------------------------

// This task is done, and its consumer, who owns it, has yet to hear of that.
void FutureTask::CompleteChain(Consumer& first) {
  if (completions.depth >= kMaxCompletionDepth) {
    put_off_for = &first;
    interrupted = std::exchange(completions.put_off, this);
    return;
  }
  TellConsumers(first);
  FinishPutOffCompletions();
}

void FutureTask::TellConsumers(Consumer& first) {
  ++completions.depth;
  const absl::Cleanup leave = [] { --completions.depth; };
  for (FutureTask* task = first.OnReady(*this); task != nullptr;) {
    void* consumer = nullptr;
    if (!task->done_.Set(&consumer)) task->Delete();
    task = consumer != nullptr
               ? static_cast<Consumer*>(consumer)->OnReady(*task)
               : nullptr;
  }
}

void FinishPutOffCompletions() {
  while (FutureTask* const task = completions.put_off) {
    completions.put_off = static_cast<FutureTask*>(task->interrupted);
    task->TellConsumers(*task->put_off_for);
  }
}

void FutureTask::Delete() {
  if (const Failure failure = Drop(); !failure.ok()) Report(failure);
  TaskUnpinner()(this);
}

// Waiting ---------------------------------------------------------------------

absl::Status FutureTask::Await(bool has_only_handle, InCycle in_cycle) {
  if (done_.is_set()) return absl::OkStatus();
  Worker* const worker = Worker::Current();
  if (!is_plain || worker == nullptr || &worker->scheduler() != executor ||
      witness_.is_inherited() || !worker->TryRunInline(*this)) {
    return AwaitSlowly(in_cycle);
  }
  has_only_handle ? CompleteAlone() : Complete();
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_NOINLINE absl::Status FutureTask::AwaitSlowly(InCycle in_cycle) {
  if (witness_.is_inherited()) {
    return absl::FailedPreconditionError(
        "weft: Get: fork left the task in the parent process");
  }
  Worker* const worker = Worker::Current();
  if (is_plain && worker != nullptr) {
    absl::Status status = worker->RunIfQueued(*this);
    if (!status.ok() || is_done()) return status;
  }
  if (backend::OtherThreadsWereKilled())
    return Failure::Aborted(Label()).status;
  FinishPutOffCompletions();
  if (absl::Status status = Help(); !status.ok()) return status;
  if (is_done()) return absl::OkStatus();
  const bool has_started =
      worker != nullptr && &worker->scheduler() == executor;
  return TaskWait(*this, {.call = "Get", .task = name()},
                  has_started ? nullptr : executor, in_cycle)
      .Run();
}

bool FutureTask::WaitFor(absl::Duration timeout) {
  if (timeout == absl::InfiniteDuration()) {
    // Get will meet any other failure too.
    return !absl::IsResourceExhausted(Await(/*has_only_handle=*/false));
  }
  if (witness_.is_inherited() || backend::OtherThreadsWereKilled()) return true;
  FinishPutOffCompletions();
  const WaitNote note({.call = "WaitFor", .task = name()});
  return done_.WaitFor(timeout);
}

bool FutureTask::TryDequeue() {
  if (is_done()) return false;
  if (const Worker* const worker = Worker::Current();
      worker != nullptr && &worker->scheduler() == executor) {
    return worker->scheduler().TryRemove(*this, worker->state());
  }
  // An executor outlives its tasks, and ~Executor takes this lock too.
  std::unique_lock lock = DelayFork();
  if (is_done()) return false;
  const std::shared_ptr<Executor> alive = executor->weak_from_this().lock();
  lock.unlock();
  return alive != nullptr && alive->Remove(*this);
}

}  // namespace weft::internal
