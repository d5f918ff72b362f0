// A fixed set of workers that hands every task a clean thread.
//
//   auto pool = weft::ThreadPool::Create({.threads = 4});
//   if (!pool.ok()) return pool.status();
//   auto words = (*pool)->Submit(CountWords, text);  // Gives a Future<int>.

#ifndef WEFT_CORE_THREAD_POOL_H_
#define WEFT_CORE_THREAD_POOL_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <cstddef>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"  // IWYU pragma: export
#include "absl/time/time.h"
#include "weft/binding/call.h"
#include "weft/executor/deadline.h"
#include "weft/executor/task.h"
#include "weft/future.h"  // IWYU pragma: export
#include "weft/future/timed_task.h"
#include "weft/thread.h"  // IWYU pragma: export

namespace weft {
namespace internal {

class Region;
class Workers;

}  // namespace internal

struct ThreadPoolOptions {
  // From 1 to 65,536.
  int threads = AvailableCpus();
  // For each worker. They are named "<name>-0", "<name>-1" and so on, "pool-0"
  // by default, and never inherit a context. on_exception is not used.
  Options thread_options = {};
  // How many tasks may be waiting to start. Zero means no limit. What tasks
  // submit counts too, so other threads wait for as long as that fills it.
  size_t max_queued = 0;
};

// Each task runs in its submitter's context, on a worker in its original state.
// What an earlier task changed has been undone: the floating-point mode and,
// if set through weft, the name, priority, affinity, foreground,
// synchronization context and installed culture. A change that weft could not
// undo gives kPermissionDenied: on Linux, an unprivileged task cannot lower its
// worker's priority. RequestStop on a worker's ThreadRef does nothing.
// ThreadLocal values belong to the worker, and so outlast the task.
//
// Accepted work always runs, unless its Future or group is stopped first. Tasks
// from outside start in the order that they were accepted; those submitted by
// tasks in no set order. While any worker is finishing tasks, none waits much
// longer than the work that was ahead of it. An idle pool uses no CPU. Any
// thread may call any member.
class ThreadPool {
 private:
  struct LaunchUnawaited {
    template <typename F, typename... Args>
    absl::Status operator()(const internal::Deadline& deadline,
                            std::source_location where, F&& f,
                            Args&&... args) const {
      static_assert(
          std::is_void_v<internal::ResultOf<F, Args...>>,
          "weft: nobody collects a scheduled task's result, so it must "
          "return void; use Submit");
      auto* const task = internal::NewCall<internal::ScheduledTask>(
          std::forward<F>(f), std::forward<Args>(args)...);
      if (task != nullptr) task->where = where;
      return pool->Add(task, deadline);
    }
    ThreadPool* pool;
  };

  struct LaunchNow {
    template <typename F, typename... Args>
    auto operator()(const internal::Deadline& deadline,
                    std::source_location where, F&& f, Args&&... args) const {
      using R = internal::ResultOf<F, Args...>;
      using Result = absl::StatusOr<Future<R>>;
      auto* const task =
          internal::NewCall<internal::TaskFor<internal::FutureTask, R>>(
              std::forward<F>(f), std::forward<Args>(args)...);
      if (task != nullptr) task->where = where;
      absl::Status status = pool->Add(task, deadline);
      return status.ok() ? Result(internal::FutureAccess::Make<R>(task))
                         : Result(std::move(status));
    }
    ThreadPool* pool;
  };

  struct Delay {
    // NOLINTNEXTLINE(google-explicit-constructor)
    Delay(absl::Duration length) : duration(length) {}
    absl::Duration duration;
  };
  struct LaunchLater {
    template <typename... Call>
    auto operator()(Delay delay, std::source_location where,
                    Call&&... call) const {
      return internal::RunAfter(*pool, delay.duration, where,
                                std::forward<Call>(call)...);
    }
    ThreadPool* pool;
  };

 public:
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // Fails as Spawn does, leaving nothing running.
  static absl::StatusOr<std::unique_ptr<ThreadPool>> Create(
      ThreadPoolOptions options = {},
      std::source_location where = std::source_location::current());

  // Runs all accepted work, and what that submits, then joins the workers. It
  // cancels timers that are not due, but does not request a stop. On a worker,
  // or in a deadlock that no other wait can break, it returns at once, and the
  // workers end by themselves when the work is done.
  ~ThreadPool();

  // absl::Status Schedule([deadline or timeout,] f, args...);
  //
  // Queues `f(args...)`, bound as by Spawn; RequestStop stops its
  // std::stop_token. Schedule is for an `f` that returns void and that nobody
  // waits for, and an exception from it terminates the process. Submit gives
  // absl::StatusOr<Future<R>>, for an `f` that returns `R`.
  //
  // If the queue is full they wait for room, until a leading absl::Time or for
  // a leading absl::Duration if one is given, and then give kResourceExhausted.
  // The pool's own workers never wait, and may exceed the limit. After
  // RequestStop they give kFailedPrecondition.
  const internal::Spawner<LaunchUnawaited, internal::Deadline> Schedule{
      LaunchUnawaited{this}};

  // absl::StatusOr<Future<R>> Submit([deadline or timeout,] f, args...);
  //
  // An `f` that returns a Future is kept, with its arguments, until that ends.
  const internal::Spawner<LaunchNow, internal::Deadline> Submit{
      LaunchNow{this}};

  // absl::StatusOr<Future<R>> SubmitAfter(absl::Duration delay, f, args...);
  //
  // As Submit, but no sooner than `delay` from now, and without ever waiting
  // for room. RequestStop on the Future cancels the timer and frees it;
  // dropping the Future does not. Stopping or destroying the pool cancels it
  // too.
  const internal::Spawner<LaunchLater, Delay> SubmitAfter{LaunchLater{this}};

  // Calls `f`, which returns void or absl::Status, at each multiple of `period`
  // from now. Calls never overlap, and ticks that are missed are skipped. It
  // ends on a stop, with kCancelled, or on its first failure, which is logged
  // at once and also reaches Get. RequestStop does not wait for a call in
  // progress; Get does. A period of zero or less is kInvalidArgument.
  template <typename F>
  auto SubmitEvery(
      absl::Duration period, F f,
      std::source_location where = std::source_location::current()) {
    return internal::RunEvery(*this, period, where, std::move(f));
  }

  // Waits until no task is queued or running; timers that are not due do not
  // count. The pool can be used again. A task must not call it, as it would
  // wait for itself: that is fatal.
  void Wait();
  // The same, but returns false if time runs out first.
  bool WaitFor(absl::Duration timeout);

  // Refuses new work, cancels timers, and stops the tokens of tasks running and
  // queued. Tasks have different tokens, which are stopped one after another.
  // So a stop callback must not wait for a different task to see the stop.
  void RequestStop();

  // How many tasks are waiting to start.
  size_t queued() const;
  int size() const;
  // The caller's number, from 0, if it is one of this pool's workers.
  std::optional<int> CurrentWorker() const;

 private:
  friend class TaskGroup;
  friend class internal::Region;
  friend struct internal::Place;

  explicit ThreadPool(std::shared_ptr<internal::Workers> workers);

  // Takes over `task`, which is null if there was no memory.
  absl::Status Add(internal::Task* task, const internal::Deadline& deadline);

  std::shared_ptr<internal::Workers> workers_;  // Shared with the workers.
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_THREAD_POOL_H_
