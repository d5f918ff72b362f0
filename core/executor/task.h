// One piece of work for a pool or a loop.

#ifndef WEFT_CORE_EXECUTOR_TASK_H_
#define WEFT_CORE_EXECUTOR_TASK_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/ref_count.h"
#include "weft/binding/call.h"
#include "weft/binding/result.h"
#include "weft/context/thread_context.h"
#include "weft/executor/block_cache.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/activity.h"
#include "weft/thread/event.h"
#include "weft/thread/in_cycle.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

class Executor;
class FutureTask;
class WorkerQueue;
struct QueueBlock;

// A task is in exactly one place: with its submitter, in one queue, or with the
// thread that runs it. Whoever takes it out of its queue runs it, so there is
// no separate claim, and no queue holds a task that has run.
class Task : public Call, public InBlockCache {
 public:
  // Null if nobody waits for it.
  FutureTask* future();

  TaskName name() const { return {this, where}; }

  Snapshot context;
  std::source_location where;   // It was submitted, if that is known.
  Task* interrupted = nullptr;  // While it runs: the task that it runs inside.
  // How many tasks in a row led to this one, each submitting the next.
  uint8_t generation = 0;

  // The rest is for a FutureTask, but takes no room here.

  // False for derived classes that do more than hold a value.
  bool is_plain = true;
  // Its callable is needed after the call has returned.
  bool keeps_call = false;

 protected:
  bool has_future_ = false;
  RefCount pins_{1};  // The first stands for the producer and the owner.
};

// A task that nobody waits for. Whoever runs it deletes it.
class ScheduledTask : public Task {
 public:
  template <typename F>
  static void Record(F call) {
    static_cast<void>(call.operator()());
  }
};

// What waits for a FutureTask in place of a thread.
class Consumer {
 public:
  // On the thread that completed `input`. Returns a task that has ended as a
  // result, if any, for the caller to complete. So chains do not recurse.
  virtual FutureTask* OnReady(FutureTask& input) = 0;

 protected:
  ~Consumer() = default;
};

// A reference that keeps a task's memory, but not its result.
struct TaskUnpinner {
  void operator()(FutureTask* task) const;
};
template <typename T = FutureTask>
using Pinned = std::unique_ptr<T, TaskUnpinner>;

// The state behind every Future. As it stands it is a submitted task;
// core/future derives the rest from it.
//
// It has one producer, who calls Complete, and one owner, who waits for that or
// calls Abandon. They meet in one word, `done_`, and the later deletes it.
class FutureTask : public Task, public Result {
 public:
  FutureTask() { has_future_ = true; }

  std::string Label() const override;

  // For the producer ----------------------------------------------------------

  void Complete() {
    if (witness_.is_inherited()) return done_.SetWithoutWaking();
    void* consumer = nullptr;
    if (!done_.Set(&consumer)) {
      Delete();
    } else if (consumer != nullptr) {
      CompleteChain(*static_cast<Consumer*>(consumer));
    }
  }
  // For a producer that is also the owner.
  void CompleteAlone() { done_.SetWithoutWaking(); }
  // Gives it a failure for its result.
  void Fail(absl::Status status) { SetStatus(std::move(status)); }
  void Fail(Failure failure) {
    failure.exception ? set_exception(std::move(failure.exception))
                      : SetStatus(std::move(failure.status));
  }

  // For the owner -------------------------------------------------------------

  bool is_done() const { return done_.is_set(); }
  bool is_inherited() const { return witness_.is_inherited(); }

  void Abandon() {
    if (!done_.Abandon()) Delete();
  }
  // Runs what the caller may of the work, and waits for the rest. On success
  // the caller can take the result. A failure changes nothing.
  // `has_only_handle` says that nothing else can wait for it meanwhile.
  absl::Status Await(bool has_only_handle, InCycle in_cycle = InCycle::kFails);
  // Returns true once Await will not block.
  bool WaitFor(absl::Duration timeout);
  // Both return false if it is done already.
  bool Subscribe(Consumer& consumer) { return done_.Subscribe(&consumer); }
  bool Unsubscribe(Consumer& consumer) { return done_.Unsubscribe(&consumer); }

  // Once it is done: its std::optional<JoinResult<R>>, and whether that holds a
  // success.
  virtual void* value_place() = 0;
  virtual bool has_succeeded() = 0;

  // For anyone who keeps it alive ---------------------------------------------

  void Pin() { pins_.Retain(); }
  // Takes it out of its queue, and returns false if it is in none. The caller
  // is then its producer.
  virtual bool TryDequeue();
  // Whether it cannot end until its executor runs it. It takes no lock.
  virtual bool NeedsExecutor() const {
    return !is_done() && !stop.stop_requested();
  }

  // For TaskRunner ------------------------------------------------------------

  // Returns false, having given it a result, if its call is to be skipped.
  bool Admit() { return (is_plain && !stop.stop_requested()) || AdmitSlowly(); }
  // Once the thread has left it.
  virtual void Retire() { Complete(); }
  // What else its stop follows, besides that of the thread that runs it.
  virtual StopState* stop_parent() { return nullptr; }
  // Its TaskGroup's identity, if it has one.
  virtual const void* group() const { return nullptr; }

  StopSlot stop;
  Executor* executor = nullptr;     // It may be gone once the task is done.
  Consumer* put_off_for = nullptr;  // See CompleteChain.

  // Where it was queued, so that it can be taken out of turn. The queues keep
  // these up to date. `worker_queue` is null in the shared queue.
  std::atomic<WorkerQueue*> worker_queue = nullptr;
  QueueBlock* block = nullptr;
  std::atomic<int64_t> position = 0;

 protected:
  virtual bool AdmitSlowly();
  // Logs a failure that nobody has collected.
  virtual void Report(const Failure& failure) { failure.Log(Label()); }
  // Before a wait. Runs what the caller may of the work that this depends on.
  virtual absl::Status Help() { return absl::OkStatus(); }

 private:
  friend struct TaskUnpinner;
  friend class TaskWait;
  friend void FinishPutOffCompletions();

  virtual void SetStatus(absl::Status status) = 0;
  void CompleteChain(Consumer& first);
  void TellConsumers(Consumer& first);
  absl::Status AwaitSlowly(InCycle in_cycle);
  void Delete();

  ForkWitness witness_;
  Event done_;
};

inline FutureTask* Task::future() {
  return has_future_ ? static_cast<FutureTask*>(this) : nullptr;
}

// Only a holder makes new pins, so the last one need not write to the count.
inline void TaskUnpinner::operator()(FutureTask* task) const {
  if (task->pins_.is_last() || task->pins_.Release()) delete task;
}

template <typename T>
Pinned<T> Pin(T& task) {
  task.Pin();
  return Pinned<T>(&task);
}

// The owner's reference.
struct TaskAbandoner {
  void operator()(FutureTask* task) const { task->Abandon(); }
};
using OwnedTask = std::unique_ptr<FutureTask, TaskAbandoner>;

// Adds a result of type `R` to `Base`, which is a FutureTask.
template <typename Base, typename R>
class WithResult : public WithValue<Base, R> {
 public:
  void Set(JoinResult<R>&& result) { this->value().emplace(std::move(result)); }

  void* value_place() final { return std::addressof(this->value()); }
  bool has_succeeded() final {
    return this->value().has_value() && this->value()->ok();
  }

 private:
  void SetStatus(absl::Status status) final {
    this->value().emplace(std::move(status));
  }
};

// Collects the result of `task`, which is done and was made for an `R`.
template <typename R>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline JoinResult<R> TakeResult(FutureTask& task) {
  return internal::TakeValue(
      task, *static_cast<std::optional<JoinResult<R>>*>(task.value_place()));
}

// What a task gives if a stop kept it from running. It cannot throw.
absl::Status NotRunError();
absl::Status EmptyCallableError();
// For the result of NewCall, which is null if there was no memory.
inline absl::Status CheckNewTask(const Task* task) {
  if (task == nullptr) {
    return absl::ResourceExhaustedError("weft: no memory for a task");
  }
  return task->is_empty() ? EmptyCallableError() : absl::OkStatus();
}

// Goes on with the completions that the caller has put off: see CompleteChain.
void FinishPutOffCompletions();

// One place in a queue. It repeats the task's context, so that a worker can
// look at that before it owns the task. Null stands for "any context" where a
// queue is asked for a task.
struct QueueSlot {
  // Left by a task that was taken out of turn.
  static Task* Hole() { return reinterpret_cast<Task*>(alignof(Task)); }

  bool HasContext(const ContextNode* wanted) const {
    return wanted == nullptr ||
           wanted == context.load(std::memory_order_relaxed);
  }

  std::atomic<Task*> task = nullptr;
  std::atomic<const ContextNode*> context = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_TASK_H_
