// Tasks that are queued when a timer falls due: once, or periodically.

#ifndef WEFT_CORE_FUTURE_TIMED_TASK_H_
#define WEFT_CORE_FUTURE_TIMED_TASK_H_

#include <functional>
#include <source_location>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weft/binding/call.h"
#include "weft/binding/result.h"
#include "weft/context/thread_context.h"
#include "weft/executor/task.h"
#include "weft/future/continuation.h"
#include "weft/future/place.h"
#include "weft/future/relay.h"
#include "weft/thread/stop_state.h"
#include "weft/timer/timer.h"

namespace weft::internal {

class TimedTask : public Continuation, protected Timer {
 public:
  // Checks `task`, which is null if there was no memory, and gives it the
  // caller's context. Deletes it on failure.
  static absl::Status Accept(TimedTask* task, Place place, absl::Duration delay,
                             std::source_location where);

 protected:
  virtual absl::Status Begin(absl::Duration delay);
  // Fails if it has been stopped. On success it may be gone on return.
  absl::Status Arm(Clock::time_point due);
  void OnStopRequest() final;

 private:
  FutureTask* Skip(Failure reason) override;
  bool is_urgent() const final { return false; }
  bool FireQuickly() final;
  void Fire() final { CompleteIfAny(Dispatch()); }
  void OnOwnerClosed() final;
};

class PeriodicTask : public TimedTask {
 private:
  absl::Status Begin(absl::Duration period) final;
  FutureTask* Finish() final;
  StopState* stop_parent() final;
  void Report(const Failure& /*failure*/) final {}  // Finish has logged it.
  absl::Status ArmForNextTick();

  absl::Duration period_;
  Clock::time_point due_;
  Snapshot own_context_;
};

// Lets `f` be called again after it has been called as an rvalue.
template <typename F>
struct Repeatedly {
  static constexpr bool kTakesToken = std::is_invocable_v<F&, std::stop_token>;

  decltype(auto) operator()(std::stop_token token)
    requires kTakesToken
  {
    return std::invoke(f, std::move(token));
  }
  decltype(auto) operator()()
    requires(!kTakesToken)
  {
    return std::invoke(f);
  }

  F f;
};

template <typename R>
absl::StatusOr<Future<R>> StartTimer(TimedTask* task, Place place,
                                     absl::Duration delay,
                                     std::source_location where) {
  absl::Status status = TimedTask::Accept(task, std::move(place), delay, where);
  if (!status.ok()) return status;
  return FutureAccess::Make<R>(task);
}

template <typename F, typename... Args>
auto RunAfter(Place place, absl::Duration delay, std::source_location where,
              F&& f, Args&&... args) {
  using R = ResultOf<F, Args...>;
  return internal::StartTimer<R>(
      internal::NewCall<TaskFor<TimedTask, R>>(std::forward<F>(f),
                                               std::forward<Args>(args)...),
      std::move(place), delay, where);
}

template <typename F>
auto RunEvery(Place place, absl::Duration period, std::source_location where,
              F f) {
  using R = ResultOf<Repeatedly<F>>;
  static_assert(
      std::is_same_v<JoinResult<R>, absl::Status>,
      "weft: periodic work keeps no values, so it must return void or "
      "absl::Status");
  if (internal::IsEmpty(f)) {
    return absl::StatusOr<Future<R>>(EmptyCallableError());
  }
  return internal::StartTimer<R>(internal::NewCall<WithResult<PeriodicTask, R>>(
                                     Repeatedly<F>{std::move(f)}),
                                 std::move(place), period, where);
}

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_TIMED_TASK_H_
