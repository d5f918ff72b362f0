// Runs tasks on one thread, each in its own context: for workers and for loops.

#ifndef WEFT_CORE_EXECUTOR_TASK_RUNNER_H_
#define WEFT_CORE_EXECUTOR_TASK_RUNNER_H_

#include <stop_token>
#include <utility>

#include "absl/base/optimization.h"
#include "weft/binding/exceptions.h"
#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/executor/task.h"

namespace weft::internal {

// For each task, call Begin, Invoke, EndCall, Leave and Retire. Tasks may nest.
class TaskRunner {
 public:
  // Makes the caller the thread that it runs tasks on.
  void UseCaller() { context_ = &ThreadContext::Current(); }
  ThreadContext& context() const { return *context_; }

  // The innermost task that has begun and has not been left, or null.
  Task* running() const { return running_; }
  bool IsRunning(const Task& task) const;

  void Begin(Task& task) {
    context_->Push(std::move(task.context.values));
    task.interrupted = std::exchange(running_, &task);
  }

  // What a task with a Future throws is caught, and kept for that.
  void Invoke(Task& task, const std::stop_source& stop) {
    const auto invoke = [&] {
      if (ABSL_PREDICT_FALSE(task.context.entrances != nullptr)) {
        context_->EnterPropagated(std::move(task.context.entrances));
      }
      task.Invoke(stop);
    };
    if (FutureTask* const future = task.future()) {
      future->set_exception(Catch(invoke));
    } else {
      invoke();
    }
  }

  // Destroys the callable, and leaves its context. Whoever sees a Future ready
  // must find the context released. For any other task it is only set aside, in
  // case the next task has the same. It is then returned, and the caller must
  // either begin such a task or call `context().ReleaseSpare()`.
  const ContextNode* EndCall(Task& task) {
    task.DestroyCall();
    if (task.future() == nullptr) return context_->PopAndKeep();
    context_->Pop();
    return nullptr;
  }

  void Leave(Task& task) { running_ = task.interrupted; }

  static void Retire(Task& task) {
    if (FutureTask* const future = task.future()) {
      future->Complete();
    } else {
      delete &task;
    }
  }

  // Fails the tasks that the OS's exit call has cut short.
  void AbortAll(const char* label);

 private:
  ThreadContext* context_ = nullptr;
  // The list is not on the stack, which the OS's exit call may abandon.
  Task* running_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_TASK_RUNNER_H_
