#include "weft/thread_pool.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/base/leak.h"
#include "weft/executor/block_cache.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/options.h"
#include "weft/seam/process_exit.h"
#include "weft/thread.h"

namespace weft {
namespace internal {

// A pool's threads, and the scheduler that they share.
class Workers : public std::enable_shared_from_this<Workers> {
 public:
  Workers(ThreadPoolOptions options, std::source_location where)
      : options_(std::move(options)),
        where_(where),
        scheduler_(options_.threads, options_.max_queued) {}
  ~Workers() { TrimBlockCache(); }

  bool is_inherited() const { return scheduler_.is_inherited(); }
  bool are_gone() const {
    return is_inherited() || backend::OtherThreadsWereKilled();
  }
  int size() const { return options_.threads; }
  Scheduler& scheduler() { return scheduler_; }

  // The caller's state, or null if it is not one of these workers.
  WorkerState* CallersState() const {
    const Worker* const worker = Worker::Current();
    return worker != nullptr && &worker->scheduler() == &scheduler_
               ? &worker->state()
               : nullptr;
  }

  absl::Status StartWorker(int index, bool is_replacement = false) {
    Options options = options_.thread_options;
    // An exiting thread cannot wait for a new one on Windows.
    StartFunction late_start =
        is_replacement ? std::exchange(options.on_start, {}) : StartFunction();
    const bool catches = options.on_exception == OnException::kRethrowInJoin;
    const auto worker = std::make_shared<Worker>(scheduler_, index, catches);
    options.name =
        absl::StrCat(options.name.empty() ? "pool" : options.name, "-", index);
    options.flow_context = false;
    options.on_exception = OnException::kTerminate;
    options.on_exit = [workers = shared_from_this(), worker, index] {
      if (worker->End()) workers->Replace(index);
      const auto& on_exit = workers->options_.thread_options.on_exit;
      if (on_exit) on_exit();
    };
    const std::lock_guard lock(mutex_);
    // Now, since a worker that has started can no longer simply be dropped.
    threads_.reserve(std::max<size_t>(threads_.size() + 1, size()));
    const auto work = [worker, late_start] {
      if (late_start) CheckReplaced(late_start());
      worker->Begin();
      worker->Work();
    };
    absl::StatusOr<Thread<>> thread =
        UnstartedThread(std::move(options), work, where_).Start();
    if (!thread.ok()) return thread.status();
    if (is_detached_) return thread->Detach();
    threads_.push_back(*std::move(thread));
    return absl::OkStatus();
  }

  // A worker may start its replacement meanwhile, but only before it is joined.
  void JoinAll() {
    for (Thread<> thread; (thread = TakeOne()).joinable();) {
      thread.Join().IgnoreError();
    }
  }

  void DetachAll() {
    const std::lock_guard lock(mutex_);
    is_detached_ = true;
    for (Thread<>& thread : threads_) thread.Detach().IgnoreError();
  }

 private:
  // For a worker that a task has ended with the OS's exit call.
  void Replace(int index) {
    ForgetEnded();
    CheckReplaced(StartWorker(index, /*is_replacement=*/true));
  }

  static void CheckReplaced(const absl::Status& status) {
    if (!status.ok()) {
      ABSL_LOG(FATAL) << "weft: a task ended its worker, and accepted work "
                         "cannot run without another: "
                      << status;
    }
  }

  void ForgetEnded() {
    const std::lock_guard lock(mutex_);
    std::erase_if(threads_, [](Thread<>& thread) {
      if (thread.ref() == CurrentThread() ||
          !thread.WaitFor(absl::ZeroDuration()))
        return false;
      thread.Join().IgnoreError();
      return true;
    });
  }

  Thread<> TakeOne() {
    const std::lock_guard lock(mutex_);
    if (threads_.empty()) return {};
    Thread<> thread = std::move(threads_.back());
    threads_.pop_back();
    return thread;
  }

  const ThreadPoolOptions options_;
  const std::source_location where_;
  Scheduler scheduler_;
  std::mutex mutex_;  // Guards all that follows.
  std::vector<Thread<>> threads_;
  bool is_detached_ = false;
};

}  // namespace internal

absl::StatusOr<std::unique_ptr<ThreadPool>> ThreadPool::Create(
    ThreadPoolOptions options, std::source_location where) {
  // Each worker's queue takes a few KiB, before any worker has been started.
  constexpr int kMaxThreads = 1 << 16;
  if (options.threads < 1 || options.threads > kMaxThreads) {
    return absl::InvalidArgumentError(
        absl::StrCat("weft: ThreadPool: threads must be from 1 to ",
                     kMaxThreads, ", not ", options.threads));
  }
  const auto workers =
      std::make_shared<internal::Workers>(std::move(options), where);
  absl::Cleanup on_failure = [&workers] {
    workers->scheduler().idle().Cancel();
    workers->JoinAll();
  };
  for (int index = 0; index < workers->size(); ++index) {
    if (absl::Status status = workers->StartWorker(index); !status.ok())
      return status;
  }
  std::unique_ptr<ThreadPool> pool(new ThreadPool(workers));
  std::move(on_failure).Cancel();
  return pool;
}

ThreadPool::ThreadPool(std::shared_ptr<internal::Workers> workers)
    : workers_(std::move(workers)) {}

ThreadPool::~ThreadPool() {
  // Its locks may be held by workers that no longer exist.
  if (workers_->are_gone()) {
    if (!workers_->is_inherited() && queued() > 0) {
      ABSL_LOG(ERROR) << "weft: the process exited before " << queued()
                      << " of a pool's tasks had run";
    }
    internal::Leak(std::move(workers_));
    return;
  }
  workers_->scheduler().idle().Close();
  if (workers_->CallersState() != nullptr) {
    workers_->DetachAll();
  } else {
    workers_->JoinAll();
  }
}

absl::Status ThreadPool::Add(internal::Task* task, absl::Time deadline) {
  std::unique_ptr<internal::Task> owned(task);
  if (task == nullptr) {
    return absl::ResourceExhaustedError("weft: no memory for a task");
  }
  if (task->is_empty()) {
    return absl::InvalidArgumentError(
        "weft: the task's callable is null or empty");
  }
  absl::Status status =
      workers_->scheduler().Add(*task, workers_->CallersState(), deadline);
  if (status.ok()) owned.release();  // NOLINT(bugprone-unused-return-value)
  return status;
}

void ThreadPool::Wait() { WaitFor(absl::InfiniteDuration()); }

bool ThreadPool::WaitFor(absl::Duration timeout) {
  if (timeout == absl::InfiniteDuration() &&
      workers_->CallersState() != nullptr) {
    ABSL_LOG(FATAL) << "weft: ThreadPool::Wait: a task would wait for itself; "
                       "use Submit and Future::Get";
  }
  return workers_->are_gone() ||
         workers_->scheduler().idle().AwaitIdle(timeout);
}

void ThreadPool::RequestStop() {
  // A task that sees the stop may have us destroyed before we return.
  const std::shared_ptr<internal::Workers> workers = workers_;
  if (!workers->is_inherited()) workers->scheduler().RequestStop();
}

size_t ThreadPool::queued() const { return workers_->scheduler().queued(); }

int ThreadPool::size() const { return workers_->size(); }

std::optional<int> ThreadPool::CurrentWorker() const {
  const internal::WorkerState* const state = workers_->CallersState();
  if (state == nullptr) return std::nullopt;
  return static_cast<int>(state->index);
}

}  // namespace weft
