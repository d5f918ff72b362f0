// The result of work that may not have ended yet, and ways to build on it.
//
//   weft::Future<absl::Status> Open(weft::ThreadPool& pool, std::string path) {
//     auto decoding = pool.Submit(Decode, path);
//     const absl::StatusOr<Image> image = co_await std::move(decoding);
//     if (image.ok()) Show(*image);  // Back where it was called.
//     co_return image.status();
//   }
//
// Nothing here holds a worker while it waits, and a chain of any length uses a
// bounded stack. Calls that give no status throw std::bad_alloc if memory runs
// out.

#ifndef WEFT_CORE_FUTURE_H_
#define WEFT_CORE_FUTURE_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <memory>
#include <source_location>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weft/binding/call.h"
#include "weft/binding/result.h"
#include "weft/executor/task.h"
#include "weft/future/access.h"
#include "weft/future/awaiters.h"
#include "weft/future/continuation.h"
#include "weft/future/dependent.h"
#include "weft/future/handle.h"
#include "weft/future/junction.h"
#include "weft/future/place.h"
#include "weft/future/promise_state.h"
#include "weft/future/relay.h"

namespace weft {

// Move-only, and for one thread at a time, RequestStop aside. It may outlive
// its pool. Destroying it neither waits nor cancels. A failed status or an
// exception that nobody collects is logged, with the place where the work was
// started.
//
// A function that returns one can be a coroutine. It starts at once on its
// caller, in the caller's context but with a stop token of its own. Its
// bindings survive every suspension, and reach neither its caller nor whoever
// resumes it. Unless `R` is void, it may co_return a failed status.
//
// `co_await` takes a Future or an absl::StatusOr of one, and gives what Get
// would. The coroutine goes on at the SynchronizationContext or pool that it
// was on, or else where the work ended. If that place has stopped by then, the
// frame is destroyed and the coroutine's Future fails. A stop reaches whatever
// of weft's it is awaiting, then and later.
template <typename R = void>
class Future {
 public:
  using promise_type = internal::CoroutinePromise<R>;

  Future() = default;
  // Between types for which Get is the same, such as void and absl::Status.
  template <typename Other>
    requires std::is_same_v<JoinResult<Other>, JoinResult<R>>
  Future(Future<Other>&& other)  // NOLINT(google-explicit-constructor)
      : handle_(std::move(other.handle_)) {}

  // True until its result has been collected or passed on.
  bool valid() const { return handle_.get() != nullptr; }

  // Waits until the work has ended, its callable and context are released and
  // its worker is reset. Returns its result as Thread::Join does, or rethrows
  // what it threw. A stop of the caller's own work does not end this wait. The
  // Future must outlive the call.
  //
  // On a pool's worker, it runs the tasks of that pool which the result depends
  // on, as they become ready, and never any other. Once half of the worker's
  // stack is used, a temporary thread stands in for the worker.
  //
  // These failures leave the Future valid:
  //
  //   kResourceExhausted   That temporary thread could not be started.
  //   kFailedPrecondition  The work needs the loop that the caller runs, or the
  //                        caller is that work, or the child of a fork,
  //                        or this wait was chosen to break a deadlock.
  JoinResult<R> Get() {
    if (!valid()) return internal::EmptyFutureError();
    return handle_.Collect<R>();
  }

  // Returns true once Get will not block. With an infinite timeout it runs
  // tasks where Get would; with any other it runs none.
  bool WaitFor(absl::Duration timeout) const {
    return !valid() || handle_.get()->WaitFor(timeout);
  }

  // Stops the token of this work and of all that it was built from or
  // co_awaits, and does not wait. What has not started never will: its captures
  // are destroyed, and Get gives kCancelled. Returns true for the first request
  // that is not too late. Any thread may call it, even while another is in Get
  // or WaitFor, but not while one moves or destroys the Future.
  bool RequestStop() { return handle_.RequestStop(); }

  // Gives a Future of `f(result)`, where `result` is what Get would give. `f`
  // runs at `place`, a ThreadPool or a SynchronizationContext, in the caller's
  // context, and may take a std::stop_token first. A failed status reaches `f`;
  // an exception skips it and passes on. If a pool or RunLoop has stopped or
  // gone by then, `f` does not run and the Future gives kFailedPrecondition.
  // Your own SynchronizationContext must outlive the wait.
  template <typename F>
  auto Then(internal::Place place, F f,
            std::source_location where = std::source_location::current()) && {
    return internal::Continue(*this, std::move(place), std::move(f), where);
  }

  template <typename F>
  Future Then(const internal::Place& /*place*/, F /*f*/) const& {
    static_assert(sizeof(F) == 0,
                  "weft: Then uses the Future up, so write "
                  "std::move(future).Then(...)");
    return {};
  }

  // For a Future<Future<T>>. Gives a Future<T>.
  auto Unwrap(std::source_location where = std::source_location::current()) &&
    requires internal::kIsFuture<internal::ValueOf<R>>
  {
    return internal::Unwrapped(
        *this, static_cast<internal::ValueOf<R>*>(nullptr), where);
  }

 private:
  template <typename Other>
  friend class Future;
  friend struct internal::FutureAccess;

  internal::FutureHandle handle_;
};

// The same as `std::move(future).Unwrap()`.
template <typename R>
auto Unwrap(Future<R> future,
            std::source_location where = std::source_location::current()) {
  return std::move(future).Unwrap(where);
}

// The same, for what Submit gives. A refusal becomes the Future's failure.
template <typename R>
auto Unwrap(absl::StatusOr<Future<R>> future,
            std::source_location where = std::source_location::current()) {
  if (!future.ok()) future = internal::FutureAccess::Failed<R>(future.status());
  return std::move(future.operator*()).Unwrap(where);
}

// A Future that is given its result by hand, such as from a callback.
// Move-only. If it is destroyed unset, its Future gives kAborted. Stopping its
// Future ends that at once, with kCancelled.
template <typename R = void>
class Promise {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): so that `= {}` works.
  Promise(std::source_location where = std::source_location::current())
      : state_(internal::NewTask<State>(where)) {
    state_->Pin();
  }

  // The first call gives the Future, and later ones an empty one.
  Future<R> future() {
    if (state_ == nullptr || !state_->HandOut()) return {};
    return internal::FutureAccess::Make<R>(state_.get());
  }

  // Is stopped when the Future is, so that the producer can give up.
  std::stop_token stop_token() const {
    return state_ != nullptr ? state_->stop.GetOrMake().token()
                             : std::stop_token();
  }

  // Takes a value or a status. Any thread may call it. Returns false if the
  // Future has a result already or has been stopped. After a stop, it logs a
  // failure.
  template <typename T = internal::ValueOrStatus<R>>
  bool Set(T&& result) {
    JoinResult<R> converted = std::forward<T>(result);
    if (state_ == nullptr || !state_->ClaimFor(internal::StatusOf(converted)))
      return false;
    // Whoever sees the result may destroy this Promise.
    State& state = *state_;
    state.set_exception(
        internal::Catch([&] { state.Set(std::move(converted)); }));
    state.Complete();
    return true;
  }
  bool Set()
    requires std::is_void_v<internal::ValueOf<R>>
  {
    return Set(absl::OkStatus());
  }

 private:
  using State = internal::WithResult<internal::PromiseState, R>;

  std::unique_ptr<State, internal::PromiseBreaker> state_;
};

// Gives a Future of all the values, in order: a Future<std::vector<T>>, or a
// Future<> if they have none. The first failure stops the rest, and is the
// result. It is ready only once every input has ended, so the inputs may use
// the caller's frame. (A Promise's Future ends at a stop, whether or not its
// producer has.) With no inputs it succeeds.
template <typename R>
Future<internal::ValuesOf<R>> WhenAll(
    std::vector<Future<R>> futures,
    std::source_location where = std::source_location::current()) {
  return internal::FutureAccess::Make<internal::ValuesOf<R>>(
      internal::NewJunction<internal::AllOf<R>>(futures, where));
}

// Gives a Future of the first value to succeed, which stops the rest. If all
// fail, the result is the first failure. It too is ready only once every input
// has ended. With no inputs it gives kInvalidArgument.
template <typename R>
Future<R> WhenAny(
    std::vector<Future<R>> futures,
    std::source_location where = std::source_location::current()) {
  return internal::FutureAccess::Make<R>(
      internal::NewJunction<internal::AnyOf<R>>(futures, where));
}

// `co_await ResumeOn(place)` goes on at a ThreadPool or a
// SynchronizationContext, and gives an absl::Status. If that place refuses, the
// coroutine goes on where it was, with the refusal. One that has been stopped
// moves, and gets kCancelled.
inline internal::Move ResumeOn(internal::Place place) {
  return {std::move(place)};
}

// `co_await Delay(duration)` is SleepFor without holding a thread. A coroutine
// that is on no pool or SynchronizationContext goes on on one of weft's own
// threads.
inline internal::Sleep Delay(absl::Duration duration) { return {duration}; }

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_FUTURE_H_
