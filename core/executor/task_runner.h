// Runs tasks on one thread, each in its own context: for workers and for loops.

#ifndef WEFT_CORE_EXECUTOR_TASK_RUNNER_H_
#define WEFT_CORE_EXECUTOR_TASK_RUNNER_H_

#include <stop_token>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "weft/binding/exceptions.h"
#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/executor/task.h"
#include "weft/stop/current_stop.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

// For each task, call Begin, Invoke, EndCall, Leave and Retire. Tasks may nest,
// inside a Scope. The runner is its thread's current work, and stands for the
// innermost task.
class TaskRunner final : public Work {
 public:
  // Makes the runner the current work, and sets aside the stop of the task that
  // it is running, if any.
  class Scope {
   public:
    explicit Scope(TaskRunner& runner)
        : runner_(runner),
          stop_(std::move(runner.stop_)),
          was_in_scope_(std::exchange(runner.is_in_scope_, true)),
          task_(runner.thread_->activity.task.get()),
          work_(*runner.thread_, runner) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      runner_.stop_ = std::move(stop_);
      runner_.is_in_scope_ = was_in_scope_;
      runner_.thread_->activity.task.set(task_);
    }

   private:
    TaskRunner& runner_;
    StopPtr stop_;
    const bool was_in_scope_;
    const TaskName task_;
    const WorkScope work_;
  };

  // Makes the caller the thread that it runs tasks on. Their stops follow that
  // of `host`, or without one, that of the caller's current work.
  void UseCaller(Work* host = nullptr) {
    if (is_in_scope_) return;  // A loop is being run from its own work.
    context_ = &ThreadContext::Current();
    thread_ = ThreadState::Current();
    host_ = host != nullptr ? host : thread_->work;
  }
  StopState& GetStop() override;
  ThreadContext& context() const { return *context_; }

  // The innermost task that has begun and has not been left, or null.
  Task* running() const { return running_; }
  bool IsRunning(const Task& task) const;
  bool is_in_scope() const { return is_in_scope_; }
  // Adds those tasks, and their groups.
  void ListHoldings(std::vector<Holding>& holdings) const;

  void Begin(Task& task) {
    context_->Push(std::move(task.context.values));
    task.interrupted = std::exchange(running_, &task);
    thread_->activity.task.set(task.name());
  }

  // What a task with a Future throws is caught, and kept for that.
  ABSL_ATTRIBUTE_ALWAYS_INLINE void Invoke(Task& task) {
    const auto invoke = [&] {
      if (ABSL_PREDICT_FALSE(task.context.entrances != nullptr)) {
        context_->EnterPropagated(std::move(task.context.entrances));
      }
      task.Invoke([this] { return Token(); });
    };
    if (FutureTask* const future = task.future()) {
      if (!future->Admit()) return;
      if (auto exception = Catch(invoke))
        future->set_exception(std::move(exception));
    } else {
      invoke();
    }
  }

  // Destroys the callable, and leaves its context. Whoever sees a Future ready
  // must find the context released. For any other task it is only set aside, in
  // case the next task has the same. It is then returned, and the caller must
  // either begin such a task or call `context().ReleaseSpare()`.
  ABSL_ATTRIBUTE_ALWAYS_INLINE const ContextNode* EndCall(Task& task) {
    if (task.future() == nullptr) {
      task.DestroyCall();
      return context_->PopAndKeep();
    }
    if (!task.future()->keeps_call) task.DestroyCall();
    context_->Pop();
    return nullptr;
  }

  void Leave(Task& task) {
    if (stop_ != nullptr) EndStop();
    running_ = task.interrupted;
    thread_->activity.task.clear();
  }

  static void Retire(Task& task) {
    if (FutureTask* const future = task.future()) {
      future->is_plain ? future->Complete() : future->Retire();
    } else {
      delete &task;
    }
  }

  // Fails the tasks that the OS's exit call has cut short.
  void AbortAll(const char* label);

 private:
  std::stop_token Token();
  void EndStop();

  ThreadContext* context_ = nullptr;
  ThreadState* thread_ = nullptr;
  Work* host_ = nullptr;  // Null stands for the thread's own work.
  bool is_in_scope_ = false;
  StopPtr stop_;  // The running task's, once it has been asked for.
  // The list is not on the stack, which the OS's exit call may abandon.
  Task* running_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_TASK_RUNNER_H_
