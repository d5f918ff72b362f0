#include "weft/executor/task_runner.h"

#include "weft/binding/result.h"
#include "weft/executor/task.h"

namespace weft::internal {

bool TaskRunner::IsRunning(const Task& task) const {
  const Task* running = running_;
  while (running != nullptr && running != &task) running = running->interrupted;
  return running != nullptr;
}

void TaskRunner::AbortAll(const char* label) {
  while (running_ != nullptr) {
    Task& task = *running_;
    task.DestroyCall();
    if (task.future() == nullptr) Failure::Aborted(label).Log(label);
    Leave(task);
    Retire(task);
  }
}

}  // namespace weft::internal
