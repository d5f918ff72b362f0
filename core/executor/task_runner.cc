#include "weft/executor/task_runner.h"

#include <stop_token>
#include <vector>

#include "weft/binding/result.h"
#include "weft/executor/task.h"
#include "weft/stop/current_stop.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/wait_graph.h"

namespace weft::internal {

StopState& TaskRunner::GetStop() {
  if (stop_ != nullptr) return *stop_;
  StopState* const host = &StopOf(host_);
  if (running_ == nullptr) return *host;
  if (FutureTask* const future = running_->future()) {
    StopState* const parent = future->stop_parent();
    stop_ = future->stop
                .GetOrMake(parent != nullptr ? StopParents{parent, host}
                                             : StopParents{host})
                .Share();
  } else {
    stop_ = NewStopState({.work = host, .borrows_token = true});
  }
  return *stop_;
}

// Nobody can stop a scheduled task alone, so its token need not be a new one.
std::stop_token TaskRunner::Token() {
  if (running_->future() != nullptr) return GetStop().token();
  StopState& host = StopOf(host_);
  host.Settle();
  return host.token();
}

void TaskRunner::EndStop() {
  const FutureTask* const future = running_->future();
  StopState& state = *stop_;
  if (future == nullptr) state.End();
  // First if we may, so that End can see that nothing else refers to it.
  stop_ = nullptr;
  if (future != nullptr && !future->keeps_call) state.End();
}

bool TaskRunner::IsRunning(const Task& task) const {
  const Task* running = running_;
  while (running != nullptr && running != &task) running = running->interrupted;
  return running != nullptr;
}

void TaskRunner::ListHoldings(std::vector<Holding>& holdings) const {
  for (Task* task = running_; task != nullptr; task = task->interrupted) {
    const FutureTask* const future = task->future();
    if (future == nullptr) continue;
    holdings.push_back({task->name().identity});
    if (future->group() != nullptr) holdings.push_back({future->group()});
  }
}

void TaskRunner::AbortAll(const char* label) {
  is_in_scope_ = false;
  while (running_ != nullptr) {
    Task& task = *running_;
    task.DestroyCall();
    if (task.future() == nullptr) Failure::Aborted(label).Log(label);
    Leave(task);
    Retire(task);
  }
}

}  // namespace weft::internal
