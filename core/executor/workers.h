// A pool's threads: starting, replacing and joining them.

#ifndef WEFT_CORE_EXECUTOR_WORKERS_H_
#define WEFT_CORE_EXECUTOR_WORKERS_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <source_location>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weft/base/copy_mark.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/options.h"
#include "weft/thread/owner.h"

namespace weft::internal {

// The threads share it with the ThreadPool, since a task may destroy that.
class Workers : public std::enable_shared_from_this<Workers> {
 public:
  Workers(size_t count, size_t max_queued, Options options,
          std::source_location where);

  size_t size() const { return count_; }
  Scheduler& scheduler() const {
    copy_.Check(&worker_observer, "ThreadPool");
    return *scheduler_;
  }

  // The caller, or null if it is not one of these workers.
  Worker* Caller() const {
    Worker* const worker = Worker::Current();
    return worker != nullptr && &worker->scheduler() == &scheduler() ? worker
                                                                     : nullptr;
  }

  absl::Status StartWorker(size_t index, bool is_replacement = false);

  // Runs `task` on a new thread that takes the place of `blocked`, which is the
  // caller, and waits for it. On failure the task has not run.
  absl::Status RunOnStandIn(const Worker& blocked, FutureTask& task);

  // It detaches them instead if they are waiting for the caller.
  void JoinAll();
  void DetachAll();

 private:
  absl::StatusOr<Owner> StartThread(std::shared_ptr<Worker> worker,
                                    std::function<void()> work,
                                    bool is_replacement);

  void Replace(size_t index);

  const size_t count_;
  const Options options_;
  const std::source_location where_;
  const CopyMark copy_{&worker_observer};
  const std::shared_ptr<Scheduler> scheduler_;

  std::mutex mutex_;  // Guards all that follows.
  std::vector<Owner> threads_;
  bool is_detached_ = false;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_WORKERS_H_
