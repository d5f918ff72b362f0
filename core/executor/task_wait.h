// An untimed wait for one task.

#ifndef WEFT_CORE_EXECUTOR_TASK_WAIT_H_
#define WEFT_CORE_EXECUTOR_TASK_WAIT_H_

#include <vector>

#include "absl/time/time.h"
#include "weft/executor/task.h"
#include "weft/thread/activity.h"
#include "weft/thread/untimed_wait.h"
#include "weft/thread/wake_up.h"

namespace weft::internal {

class TaskWait : public UntimedWait, private Consumer {
 public:
  // `executor` is where the task may still be queued, or null.
  TaskWait(FutureTask& task, const WaitName& name, const Executor* executor,
           InCycle in_cycle)
      : UntimedWait(name, in_cycle), task_(task), executor_(executor) {}

 protected:
  Resource task() const { return task_.name().identity; }

 private:
  bool Sleep(absl::Duration timeout) final {
    if (timeout != absl::InfiniteDuration())
      return task_.done_.WaitFor(timeout);
    if (!task_.Subscribe(*this)) return true;
    wake_up_.AwaitEither(timeout);
    if (task_.Unsubscribe(*this)) return false;
    wake_up_.AwaitEnd();
    return true;
  }
  FutureTask* OnReady(FutureTask& /*task*/) final {
    wake_up_.End();
    return nullptr;
  }
  void Interrupt() final { wake_up_.Interrupt(); }

  void ListNeeds(std::vector<Resource>& resources) final {
    resources = {task()};
    if (executor_ != nullptr) resources.push_back(executor_);
  }
  bool StillNeeds(Resource resource) const final {
    return resource == task() || task_.NeedsExecutor();
  }

  FutureTask& task_;
  const Executor* const executor_;
  WakeUp wake_up_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_TASK_WAIT_H_
