// One piece of work for a pool: its context, callable and, for Submit, result.

#ifndef WEFT_CORE_EXECUTOR_TASK_H_
#define WEFT_CORE_EXECUTOR_TASK_H_

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "weft/binding/outcome.h"
#include "weft/context/thread_context.h"
#include "weft/executor/block_cache.h"
#include "weft/thread/fork_witness.h"

namespace weft::internal {

class FutureTask;
class Scheduler;

class Task : public InBlockCache {
 public:
  virtual ~Task() = default;

  virtual bool takes_token() const = 0;
  virtual bool is_empty() const = 0;
  virtual void Invoke() = 0;
  virtual void DestroyCall() = 0;
  // Null for a scheduled task.
  FutureTask* future();

  // The pool's. Only for a task that is running.
  static std::stop_token stop_token();

  Snapshot context;

 protected:
  bool has_future_ = false;
};

// Its queue owns it, and then its worker.
class ScheduledTask : public Task {
 public:
  static NoOutcome outcome() { return {}; }
};

// Shared by its queue, or then its worker, and by a Future.
class FutureTask : public Task {
 public:
  FutureTask() { has_future_ = true; }

  // Returns true for the one caller that is to run the task.
  bool Claim() {
    // Relaxed: both candidates got the task from its maker, in order.
    return !is_claimed_.exchange(true, std::memory_order_relaxed);
  }
  // The same, for one who has it from its queue and holds its Future too, so
  // that no other thread can see it any more and relaxed stores will do.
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

  // For the Future. Collect runs the task if it may, or waits, and then
  // rethrows its exception or says why there is no result to take.
  absl::Status Collect();
  bool WaitFor(absl::Duration timeout);

  std::exception_ptr exception;
  const Scheduler* scheduler = nullptr;  // Only compared: it may be gone.

 private:
  static constexpr uint8_t kIsDone = 1;
  static constexpr uint8_t kHasSleeper = 2;

  virtual bool has_result() const = 0;
  virtual absl::Status DropResult() = 0;
  // Runs the task if it is yet to start and the caller is one of its pool's
  // workers. Returns false if the caller is inside it.
  bool RunOnWorker();
  bool is_done() const;
  bool is_inherited() const { return witness_.is_inherited() && !is_done(); }

  ForkWitness witness_;
  bool is_solo_ = false;
  std::atomic<bool> is_claimed_ = false;
  std::atomic<uint8_t> flags_ = 0;
  std::atomic<uint8_t> holds_ = 2;
  absl::Mutex mutex_;  // Only to sleep on.
};

inline FutureTask* Task::future() {
  return has_future_ ? static_cast<FutureTask*>(this) : nullptr;
}

struct TaskReleaser {
  void operator()(FutureTask* task) const { task->Release(); }
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_TASK_H_
