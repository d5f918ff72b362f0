// A loop that runs work, in order, on one thread.
//
//   weft::RunLoop loop;
//   auto worker = weft::Spawn([&loop] {
//     loop.Post([result = Compute()] { Show(result); }).IgnoreError();
//     loop.Stop();
//   });
//   loop.Run().IgnoreError();

#ifndef WEFT_CORE_RUN_LOOP_H_
#define WEFT_CORE_RUN_LOOP_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <concepts>
#include <memory>
#include <source_location>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/call.h"
#include "weft/executor/task.h"
#include "weft/future.h"  // IWYU pragma: export
#include "weft/future/timed_task.h"
#include "weft/stop/work_status.h"
#include "weft/synchronization_context.h"  // IWYU pragma: export
#include "weft/thread.h"                   // IWYU pragma: export
#include "weft/thread/owner.h"

namespace weft {
namespace internal {
class LoopCore;
}  // namespace internal

// Runs posted work on one thread, in order, each in its poster's context. The
// thread is the first to call Run or RunUntilIdle, or the one that Start makes;
// until there is one, Send waits. Once its body has ended, a Send that still
// waits gives kAborted, and what was posted runs in the destructor. Any thread
// may call Post, Send and Stop.
class RunLoop final : public SynchronizationContext {
 public:
  RunLoop();
  RunLoop(const RunLoop&) = delete;
  RunLoop& operator=(const RunLoop&) = delete;

  // Stops the loop, and waits for a Run in progress on another thread. Accepted
  // work that no thread is there to run is run here.
  ~RunLoop() override;

  // Gives kFailedPrecondition after Stop or once the loop's thread has ended,
  // and kInvalidArgument for empty work.
  absl::Status Post(absl::AnyInvocable<void() &&> work) override;

  // The same, with one allocation at most. `work` may take a std::stop_token. A
  // failed status that `work` returns is logged with the place of this call,
  // kCancelled aside.
  template <typename F>
    requires std::invocable<F> || internal::NeedsToken<F>
  absl::Status Post(
      F work, std::source_location where = std::source_location::current()) {
    if constexpr (internal::ReturnsFuture<F>) {
      return internal::RejectFuture<F>();
    } else if constexpr (internal::NeedsWrapping<F>) {
      if (internal::IsEmpty(work)) return Post(nullptr);
      return this->Post(internal::LoggingFailure(std::move(work), where),
                        where);
    } else {
      return Add(
          internal::NewCall<internal::ScheduledTask, /*kOffersToken=*/false>(
              std::move(work)),
          where);
    }
  }

  // Timers, as ThreadPool's SubmitAfter and SubmitEvery. Each gives an
  // absl::StatusOr<Future<R>>. Stop cancels those that are not yet due.
  template <typename F>
  auto PostAfter(absl::Duration delay, F&& f,
                 std::source_location where = std::source_location::current()) {
    return internal::RunAfter(*this, delay, where, std::forward<F>(f));
  }
  template <typename F>
  auto PostEvery(absl::Duration period, F f,
                 std::source_location where = std::source_location::current()) {
    return internal::RunEvery(*this, period, where, std::move(f));
  }

  // Runs work until Stop has been called and none is left. An exception from
  // posted work leaves by this call, and the rest stays queued. Gives
  // kFailedPrecondition if the loop belongs to another thread, and in the child
  // if work calls fork.
  absl::Status Run();
  // As Run, but returns as soon as no work is left, timers that are not due
  // aside.
  absl::Status RunUntilIdle();
  // Calls Run on a thread of the loop's own, which has an empty context.
  // RequestStop on that thread's ThreadRef is Stop. An exception from posted
  // work then terminates the process.
  absl::Status Start(Options options = {}, std::source_location where =
                                               std::source_location::current());

  // Refuses new work. What was accepted still runs.
  void Stop();

 private:
  bool RunsOnCaller() const override;
  std::shared_ptr<internal::Executor> executor() const override;
  absl::Status PostAndWait(absl::FunctionRef<void()> work,
                           std::source_location where) override;
  // Takes over `task`, which is null if there was no memory.
  absl::Status Add(internal::Task* task, std::source_location where = {});
  absl::Status Drive(bool waits);

  std::shared_ptr<internal::LoopCore> core_;
  internal::Owner thread_;
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_RUN_LOOP_H_
