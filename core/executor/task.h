// One piece of work for a pool or a loop.

#ifndef WEFT_CORE_EXECUTOR_TASK_H_
#define WEFT_CORE_EXECUTOR_TASK_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/call.h"
#include "weft/binding/result.h"
#include "weft/context/thread_context.h"
#include "weft/executor/block_cache.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/event.h"

namespace weft::internal {

class FutureTask;
class Scheduler;
class WorkerQueue;
struct QueueBlock;

// A task is in exactly one place: with its submitter, in one queue, or with the
// thread that runs it. Whoever takes it out of its queue runs it, so there is
// no separate claim, and no queue holds a task that has run.
class Task : public Call, public InBlockCache {
 public:
  // Null if nobody waits for it.
  FutureTask* future();

  Snapshot context;
  Task* interrupted = nullptr;  // While it runs: the task that it runs inside.
  // How many tasks in a row led to this one, each submitting the next.
  uint8_t generation = 0;

 protected:
  bool has_future_ = false;
};

// A task that nobody waits for. Whoever runs it deletes it.
class ScheduledTask : public Task {
 public:
  template <typename F>
  static void Record(F call) {
    static_cast<void>(call.operator()());
  }
};

// A task that has a waiter. Its state is one word, `done_`. Whichever of
// Complete and Abandon comes last deletes it.
class FutureTask : public Task, public Result {
 public:
  FutureTask() { has_future_ = true; }

  std::string Label() const final { return "a pool's task"; }

  // By whoever ran it, or took it out of its queue for good.
  void Complete() {
    if (witness_.is_inherited()) return done_.SetWithoutWaking();
    if (!done_.Set()) Delete();
  }

  // The rest is for the waiter.

  void Abandon() {
    if (!done_.Abandon()) Delete();
  }
  // Runs the task if the caller may, or else waits for it. On success the
  // caller can take the result. A failure changes nothing. `has_only_handle`
  // says that not even the task can reach its Future meanwhile.
  absl::Status Await(bool has_only_handle);
  // Returns true once Await will not block.
  bool WaitFor(absl::Duration timeout);

  const Scheduler* scheduler = nullptr;  // Only compared, as it may be gone.

  // Where it was queued, so that a waiter can take it out of turn. The queues
  // keep these up to date. `worker_queue` is null in the shared queue.
  std::atomic<WorkerQueue*> worker_queue = nullptr;
  QueueBlock* block = nullptr;
  int64_t position = 0;

 private:
  void Delete();

  ForkWitness witness_;
  Event done_;
};

inline FutureTask* Task::future() {
  return has_future_ ? static_cast<FutureTask*>(this) : nullptr;
}

struct TaskAbandoner {
  void operator()(FutureTask* task) const { task->Abandon(); }
};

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
