// One piece of work for a pool: its context, callable and, for Submit, result.

#ifndef WEFT_CORE_POOL_TASK_H_
#define WEFT_CORE_POOL_TASK_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "weft/internal/outcome.h"
#include "weft/internal/thread_context.h"

namespace weft::internal {

class FutureTask;
class Scheduler;

class Task {
 public:
  virtual ~Task() = default;

  // From the caller's BlockCache, unless the task is over-aligned.
  static void* operator new(size_t size, const std::nothrow_t&) noexcept;
  static void operator delete(void* block, size_t size);
  static void operator delete(void* block, const std::nothrow_t&);
  static void* operator new(size_t size, std::align_val_t alignment,
                            const std::nothrow_t&) noexcept {
    return ::operator new(size, alignment, std::nothrow);
  }
  static void operator delete(void* block, std::align_val_t alignment) {
    ::operator delete(block, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment,
                              const std::nothrow_t&) {
    ::operator delete(block, alignment);
  }

  virtual bool takes_token() const = 0;
  virtual bool is_empty() const = 0;
  virtual void Invoke() = 0;
  virtual void DestroyCall() = 0;
  virtual FutureTask* future() { return nullptr; }

  // The pool's. Only for a task that is running.
  static std::stop_token stop_token();

  Snapshot context;
};

// Its queue owns it, and then its worker.
class ScheduledTask : public Task {
 public:
  static NoOutcome outcome() { return {}; }
};

// Shared by its queue, or then its worker, and by a Future.
class FutureTask : public Task {
 public:
  FutureTask* future() final { return this; }

  // Returns true for the one caller that is to run the task.
  bool Claim() {
    // Relaxed: both candidates got the task from its maker, in order.
    return !is_claimed_.exchange(true, std::memory_order_relaxed);
  }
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
  unsigned generation = 0;

 private:
  static constexpr uint8_t kIsDone = 1;
  static constexpr uint8_t kHasSleeper = 2;

  virtual bool has_result() const = 0;
  virtual absl::Status DropResult() = 0;
  bool is_done() const;
  bool is_lost() const;

  std::atomic<bool> is_claimed_ = false;
  std::atomic<uint8_t> flags_ = 0;
  std::atomic<uint8_t> holds_ = 2;
  absl::Mutex mutex_;  // Only to sleep on.
};

struct TaskReleaser {
  void operator()(FutureTask* task) const { task->Release(); }
};

}  // namespace weft::internal

#endif  // WEFT_CORE_POOL_TASK_H_
