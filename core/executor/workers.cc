#include "weft/executor/workers.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/options.h"
#include "weft/thread/body.h"
#include "weft/thread/owner.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

// A stop would outlast the task that it was meant for.
class WorkerBody : public Body {
  bool OnStopRequest() final { return false; }
};

std::string PoolName(const Options& options) {
  return options.name.empty() ? "pool" : options.name;
}

void CheckReplaced(const absl::Status& status) {
  if (status.ok()) return;
  ABSL_LOG(FATAL) << "weft: a task ended its worker, and accepted work cannot "
                     "run without another: "
                  << status;
}

}  // namespace

Workers::Workers(size_t count, size_t max_queued, Options options,
                 std::source_location where)
    : count_(count),
      options_(std::move(options)),
      where_(where),
      scheduler_(std::make_shared<Scheduler>(count, max_queued,
                                             PoolName(options_), where)) {
  scheduler_->Register();
}

// If `is_replacement`, the caller is exiting. On Windows it then cannot wait
// for a new thread, so on_start becomes part of the body.
absl::StatusOr<Owner> Workers::StartThread(std::shared_ptr<Worker> worker,
                                           std::function<void()> work,
                                           bool is_replacement) {
  Options options = options_;
  options.name = absl::StrCat(PoolName(options), "-", worker->state().index);
  options.flow_context = false;
  options.on_exception = OnException::kTerminate;
  options.on_exit = [self = shared_from_this(), worker] {
    if (worker->End()) self->Replace(worker->state().index);
    if (self->options_.on_exit) self->options_.on_exit();
  };
  StartFunction late_start;
  if (is_replacement) late_start = std::exchange(options.on_start, {});

  Owner thread(NewThread<WithValue<WorkerBody, void>>(
      [worker, late_start = std::move(late_start), work = std::move(work)] {
        if (late_start) CheckReplaced(late_start());
        worker->Begin();
        work();
        worker->NoteReturn();
      }));
  absl::Status status = thread.Start(options, where_);
  if (!status.ok()) return status;
  return thread;
}

absl::Status Workers::StartWorker(size_t index, bool is_replacement) {
  const auto worker = std::make_shared<Worker>(*this, scheduler_->state(index));
  const auto work = [&own = *worker, is_replacement] {
    if (!is_replacement) own.scheduler().AwaitFirstTask(own.state());
    own.Work();
  };
  const std::lock_guard lock(mutex_);
  // Now, since a worker that has started can no longer simply be dropped.
  threads_.reserve(std::max(threads_.size() + 1, count_));
  absl::StatusOr<Owner> thread = StartThread(worker, work, is_replacement);
  if (!thread.ok()) return thread.status();
  if (is_detached_) {
    thread->Detach();
  } else {
    threads_.push_back(*std::move(thread));
  }
  return absl::OkStatus();
}

absl::Status Workers::RunOnStandIn(const Worker& blocked, FutureTask& task) {
  const auto worker =
      std::make_shared<Worker>(*this, blocked.state(), &blocked);
  const absl::StatusOr<Owner> thread = StartThread(
      worker, [&] { worker->RunOne(task); }, /*is_replacement=*/false);
  if (thread.ok()) thread->Join();
  return thread.status();
}

// For a worker that a task has ended with the OS's exit call.
void Workers::Replace(size_t index) {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(threads_, [](const Owner& thread) {
      const bool has_exited = !thread.thread().os_thread().IsCaller() &&
                              thread.WaitFor(absl::ZeroDuration());
      if (has_exited) thread.Join();
      return has_exited;
    });
  }
  CheckReplaced(StartWorker(index, /*is_replacement=*/true));
}

// A worker may start its replacement meanwhile, but only before it is joined.
void Workers::JoinAll() {
  std::unique_lock lock(mutex_);
  while (!threads_.empty()) {
    const Owner thread = std::move(threads_.back());
    threads_.pop_back();
    lock.unlock();
    if (!thread
             .AwaitExit("~ThreadPool", InCycle::kGivesUp,
                        scheduler_->any_worker())
             .ok()) {
      thread.Detach();
      return DetachAll();
    }
    thread.Join();
    lock.lock();
  }
}

void Workers::DetachAll() {
  const std::lock_guard lock(mutex_);
  is_detached_ = true;
  for (const Owner& thread : std::exchange(threads_, {})) thread.Detach();
}

}  // namespace weft::internal
