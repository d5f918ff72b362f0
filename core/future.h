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
// it neither waits nor cancels. A failed status or an exception that nobody
// collects is logged.
template <typename R = void>
class Future {
 public:
  Future() = default;

  // True until Get has collected the result.
  bool valid() const { return task_ != nullptr; }

  // Waits until the task has run, its callable and context are released and its
  // worker is reset. Returns its result as Thread::Join does, or rethrows what
  // it threw.
  //
  // On a worker of the same pool, it runs the task itself if that has not
  // started, and never any other. Once half of the worker's stack is used, a
  // temporary thread stands in for the worker.
  //
  // These failures leave the Future valid:
  //
  //   kResourceExhausted   That temporary thread could not be started.
  //   kFailedPrecondition  The caller is the task, or the child of a fork.
  JoinResult<R> Get() {
    if (!valid()) {
      return absl::FailedPreconditionError("weft: Get: the Future is empty");
    }
    auto task = std::move(task_);
    if (absl::Status status = task->Await(/*has_only_handle=*/true);
        !status.ok()) {
      task_ = std::move(task);
      return status;
    }
    const std::unique_ptr<State> done(task.release());
    return done.get()->Take();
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

  std::unique_ptr<State, internal::TaskAbandoner> task_;
};

}  // namespace weft

#endif  // WEFT_CORE_FUTURE_H_
