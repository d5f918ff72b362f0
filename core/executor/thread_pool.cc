#include "weft/thread_pool.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <source_location>
#include <utility>

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/base/leak.h"
#include "weft/context/thread_context.h"
#include "weft/executor/deadline.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/executor/workers.h"
#include "weft/future/place.h"
#include "weft/seam/process_exit.h"

namespace weft {
namespace {

// Then the pool's locks may be held by threads that no longer exist.
bool AreGone(const internal::Workers& workers) {
  return workers.scheduler().is_inherited() ||
         backend::OtherThreadsWereKilled();
}

}  // namespace

absl::StatusOr<std::unique_ptr<ThreadPool>> ThreadPool::Create(
    ThreadPoolOptions options, std::source_location where) {
  // Each worker's queue takes a few KiB, before any worker has been started.
  constexpr int kMaxThreads = 1 << 16;
  if (options.threads < 1 || options.threads > kMaxThreads) {
    return absl::InvalidArgumentError(
        absl::StrCat("weft: ThreadPool: threads must be from 1 to ",
                     kMaxThreads, ", not ", options.threads));
  }
  const auto workers = std::make_shared<internal::Workers>(
      options.threads, options.max_queued, std::move(options.thread_options),
      where);
  // If a start fails, the pool's destructor ends the workers that it has.
  std::unique_ptr<ThreadPool> pool(new ThreadPool(workers));
  for (size_t index = 0; index < workers->size(); ++index) {
    if (absl::Status status = workers->StartWorker(index); !status.ok()) {
      return status;
    }
  }
  return pool;
}

ThreadPool::ThreadPool(std::shared_ptr<internal::Workers> workers)
    : workers_(std::move(workers)) {}

ThreadPool::~ThreadPool() {
  if (AreGone(*workers_)) {
    if (!workers_->scheduler().is_inherited() && queued() > 0) {
      ABSL_LOG(ERROR) << "weft: the process exited before " << queued()
                      << " of a pool's tasks had run";
    }
    internal::Leak(std::move(workers_));
    return;
  }
  workers_->scheduler().Close();
  if (workers_->Caller() != nullptr) {
    workers_->DetachAll();
  } else {
    workers_->JoinAll();
  }
}

absl::Status ThreadPool::Add(internal::Task* task,
                             const internal::Deadline& deadline) {
  std::unique_ptr<internal::Task> owned(task);
  if (absl::Status status = CheckNewTask(task); !status.ok()) return status;
  internal::Scheduler& scheduler = workers_->scheduler();
  if (scheduler.is_inherited()) {
    return absl::FailedPreconditionError(
        "weft: fork left the pool's workers in the parent process");
  }
  internal::ThreadContext::CaptureInto(task->context);
  if (internal::FutureTask* const future = task->future()) {
    future->executor = &scheduler;
  }
  const internal::Worker* const worker = internal::Worker::Current();
  absl::Status status = worker != nullptr && &worker->scheduler() == &scheduler
                            ? scheduler.AddNested(*task, worker->state())
                            : scheduler.AddFromOutside(*task, deadline);
  if (status.ok()) owned.release();  // NOLINT(bugprone-unused-return-value)
  return status;
}

internal::Place::Place(ThreadPool& pool)
    : executor(pool.workers_->scheduler().shared_from_this()) {}

void ThreadPool::Wait() { WaitFor(absl::InfiniteDuration()); }

bool ThreadPool::WaitFor(absl::Duration timeout) {
  if (AreGone(*workers_)) return true;
  if (timeout == absl::InfiniteDuration() && workers_->Caller() != nullptr) {
    ABSL_LOG(FATAL) << "weft: ThreadPool::Wait: a task would wait for itself; "
                       "use Submit and Future::Get";
  }
  // A task may destroy the pool while we wait.
  return std::shared_ptr(workers_)->scheduler().AwaitIdle(timeout);
}

void ThreadPool::RequestStop() {
  // A task that sees the stop may have us destroyed before we return.
  const std::shared_ptr<internal::Workers> workers = workers_;
  if (!AreGone(*workers)) workers->scheduler().RequestStop();
}

size_t ThreadPool::queued() const { return workers_->scheduler().queued(); }

int ThreadPool::size() const { return static_cast<int>(workers_->size()); }

std::optional<int> ThreadPool::CurrentWorker() const {
  const internal::Worker* const worker = workers_->Caller();
  if (worker == nullptr) return std::nullopt;
  return static_cast<int>(worker->state().index);
}

}  // namespace weft
