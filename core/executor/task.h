// One piece of work for a pool: its context, callable and, for Submit, result.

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

// Names a task in messages.
inline constexpr char kTaskLabel[] = "a pool's task";

class Task : public Call, public InBlockCache {
 public:
  // Null for a scheduled task.
  FutureTask* future();

  Snapshot context;

 protected:
  bool has_future_ = false;
};

// Its queue owns it, and then its worker.
class ScheduledTask : public Task {
 public:
  template <typename F>
  static void Record(F call) {
    call.operator()();
  }
};

// Shared by a Future and by the queue or, later, the worker.
class FutureTask : public Task, public Result {
 public:
  FutureTask() { has_future_ = true; }

  // Returns true for the one caller that is to run the task.
  bool Claim() {
    // Relaxed: both candidates got the task from its maker, in order.
    return !is_claimed_.exchange(true, std::memory_order_relaxed);
  }
  // The same, for a worker that has taken the task from its queue and also
  // holds its Future. No other thread can see it then, so relaxed stores will
  // do.
  void ClaimUncontested() { is_solo_ = true; }
  // Relaxed: only a hint, which Claim settles.
  bool is_claimed() const {
    return is_claimed_.load(std::memory_order_relaxed);
  }

  // By whoever ran it. Wakes the Future.
  void Complete();
  // Relaxed: the caller has a hold already.
  void Retain() { holds_.fetch_add(1, std::memory_order_relaxed); }
  // The last holder reports a failure that nobody collected, and deletes it.
  void Release();

  // For the Future. Collect runs the task if it may, or else waits for it. If
  // it succeeds, the caller takes the result.
  absl::Status Collect();
  bool WaitFor(absl::Duration timeout);

  std::string Label() const final { return kTaskLabel; }

  const Scheduler* scheduler = nullptr;  // Only compared: it may be gone.

 private:
  // Runs the task if it is yet to start and the caller is one of its pool's
  // workers. Returns false if the caller is inside it.
  bool RunOnWorker();
  bool is_done() const { return done_.is_set(); }
  bool is_inherited() const { return witness_.is_inherited() && !is_done(); }

  ForkWitness witness_;
  bool is_solo_ = false;
  std::atomic<bool> is_claimed_ = false;

  std::atomic<uint8_t> holds_ = 2;
  Event done_;
};

inline FutureTask* Task::future() {
  return has_future_ ? static_cast<FutureTask*>(this) : nullptr;
}

struct TaskReleaser {
  void operator()(FutureTask* task) const { task->Release(); }
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_TASK_H_
