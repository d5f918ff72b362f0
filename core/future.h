// The result of a pool's task.

#ifndef WEFT_CORE_FUTURE_H_
#define WEFT_CORE_FUTURE_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/executor/task.h"

namespace weft {

// Move-only, and for one thread at a time. It may outlive its pool. Destroying
// it neither waits nor cancels. As with a Thread, a failed status that nobody
// collects is logged, and a forwarded exception terminates the process.
template <typename R = void>
class Future {
 public:
  Future() = default;

  // True until Get is called.
  bool valid() const { return task_ != nullptr; }

  // As Thread::Join: waits until the task has run, its callable and context are
  // released and its worker is reset. On a worker of the same pool, it runs the
  // task itself if that has not started, and never any other. An exception that
  // terminates the process has then been unwound as far as this call.
  JoinResult<R> Get() {
    if (!valid()) {
      return absl::FailedPreconditionError("weft: Get: the Future is empty");
    }
    const auto task = std::move(task_);
    if (absl::Status status = task->Collect(); !status.ok()) return status;
    return task->Take();
  }

  // Returns true once Get will not block. With an infinite timeout it runs the
  // task where Get would; with any other it runs none.
  bool WaitFor(absl::Duration timeout) {
    return !valid() || task_->WaitFor(timeout);
  }

 private:
  friend class ThreadPool;
  using State = internal::WithValue<internal::FutureTask, R>;

  explicit Future(State* task) : task_(task) {}

  std::unique_ptr<State, internal::TaskReleaser> task_;
};

}  // namespace weft

#endif  // WEFT_CORE_FUTURE_H_
