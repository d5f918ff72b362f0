// A task that is accepted now and queued later.

#ifndef WEFT_CORE_FUTURE_CONTINUATION_H_
#define WEFT_CORE_FUTURE_CONTINUATION_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "weft/binding/call.h"
#include "weft/binding/result.h"
#include "weft/context/thread_context.h"
#include "weft/executor/task.h"
#include "weft/future/access.h"
#include "weft/future/dependent.h"
#include "weft/future/place.h"
#include "weft/future/relay.h"

namespace weft::internal {

// As it stands, it is queued when its input is ready. Each function here that
// returns a task returns one for the caller to complete, or null.
class Continuation : public Dependent {
 public:
  // Before it is shared.
  void set_place(Place place) {
    place_ = std::move(place);
    executor = place_.executor.get();
  }

  FutureTask* OnReady(FutureTask& input) override;
  bool TryDequeue() final;
  bool NeedsExecutor() const final;
  void Retire() final { CompleteIfAny(Finish()); }

 protected:
  const Place& place() const { return place_; }

  // Has it run at its place, or else skips it.
  FutureTask* Dispatch();
  // The first half of that, for a place that is somewhere. A failure leaves the
  // caller to deal with it. With an executor, it runs no user code.
  absl::Status Enqueue();

  // Whether a stop keeps it from running.
  virtual bool IsCancelled() const { return stop.stop_requested(); }
  // In place of running.
  virtual FutureTask* Skip(Failure reason);
  virtual FutureTask* RunHere();
  // After running or skipping.
  virtual FutureTask* Finish();

  void OnStopRequest() override;
  // For one that will be queued again.
  void Rewind();

 private:
  class Ticket;

  // The last four are for a user's own context, where work cannot be taken
  // back.
  enum class Phase : uint8_t {
    kWaiting,
    kQueued,
    kPosting,
    kDroppedWhilePosting,
    kPosted,
    kTaken
  };

  bool AdmitSlowly() final;
  bool NeedsCaller() const final;
  absl::Status Post();
  bool TryTakePosted();
  // Relaxed: only NeedsExecutor reads it without the lock, once the task's
  // thread has taken the lock of the waits.
  void SetPhase(Phase phase) { phase_.store(phase, std::memory_order_relaxed); }

  Place place_;
  std::atomic<Phase> phase_ = Phase::kWaiting;  // Written under the lock.
};

// Calls `f` with the result of `input`, which is of type `R`.
template <typename R, typename F>
struct WithInput {
  static constexpr bool kTakesToken =
      std::is_invocable_v<F, std::stop_token, JoinResult<R>>;

  decltype(auto) operator()(std::stop_token&& token) &&
    requires kTakesToken
  {
    return std::invoke(std::move(f), std::move(token), Take());
  }
  decltype(auto) operator()() &&
      requires(!kTakesToken) { return std::invoke(std::move(f), Take()); }

      JoinResult<R>&& Take() {
    return std::move(result.emplace(internal::TakeResult<R>(*input)));
  }

  F f;
  FutureTask* input;
  // Kept with `f`, since a coroutine may refer to it later.
  std::optional<JoinResult<R>> result = {};
};

// Future::Then.
template <typename R, typename F>
auto Continue(Future<R>& input, Place place, F f, std::source_location where) {
  static_assert(
      WithInput<R, F>::kTakesToken || std::is_invocable_v<F, JoinResult<R>>,
      "weft: Then passes what Get would give, so the callable must "
      "take an absl::Status or an absl::StatusOr");
  using Next = ResultOf<WithInput<R, F>>;
  const bool is_empty = internal::IsEmpty(f);
  std::unique_ptr<Continuation> task(internal::StartedAt(
      where, internal::NewCall<TaskFor<Continuation, Next>>(WithInput<R, F>{
                 std::move(f), &FutureAccess::Prepare(input)})));
  task->set_place(std::move(place));
  ThreadContext::CaptureInto(task->context);
  if (is_empty) {
    task->Fail(EmptyCallableError());
    task->CompleteAlone();
  } else {
    CompleteIfAny(task->Follow(FutureAccess::Take(input)));
  }
  return FutureAccess::Make<Next>(task.release());
}

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_CONTINUATION_H_
