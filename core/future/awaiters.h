// What the compiler needs to make a coroutine of a function that returns a
// Future. The work is done in coroutine.h.

#ifndef WEFT_CORE_FUTURE_AWAITERS_H_
#define WEFT_CORE_FUTURE_AWAITERS_H_

#include <coroutine>
#include <cstddef>
#include <exception>
#include <new>
#include <source_location>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/executor/block_cache.h"
#include "weft/executor/task.h"
#include "weft/future/access.h"
#include "weft/future/coroutine.h"
#include "weft/future/place.h"
#include "weft/stop/work_status.h"

namespace weft::internal {

// What ResumeOn and Delay return.
struct [[nodiscard]] Move {
  Place where;
};
struct [[nodiscard]] Sleep {
  absl::Duration duration;
};

// The base of every awaiter. However the suspension ends, even by an exception
// or by the frame's destruction, what runs next is in the coroutine's context.
class Awaiter {
 public:
  explicit Awaiter(Coroutine& coroutine) : coroutine_(coroutine) {}
  Awaiter(const Awaiter&) = delete;
  Awaiter& operator=(const Awaiter&) = delete;
  ~Awaiter() { coroutine_.Attach(); }

 protected:
  Coroutine& coroutine_;
};

template <typename R>
class FutureAwaiter : Awaiter {
 public:
  FutureAwaiter(Coroutine& coroutine, Future<R>& future)
      : Awaiter(coroutine),
        owned_(FutureAccess::Take(future)),
        task_(owned_.get()) {}
  FutureAwaiter(Coroutine& coroutine, absl::Status failure)
      : Awaiter(coroutine), failure_(std::move(failure)) {}

  bool await_ready() const { return task_ == nullptr || task_->is_done(); }
  bool await_suspend(std::coroutine_handle<>) {
    return coroutine_.SuspendFor(owned_);
  }
  JoinResult<R> await_resume() {
    coroutine_.Enter();
    if (task_ == nullptr) return failure_;
    return internal::TakeResult<R>(*task_);
  }

 private:
  absl::Status failure_;
  OwnedTask owned_;  // The Resumption has it during a suspension.
  FutureTask* task_ = nullptr;
};

// For a Move or a Sleep.
template <typename Request>
class StatusAwaiter : Awaiter {
 public:
  StatusAwaiter(Coroutine& coroutine, Request request)
      : Awaiter(coroutine), request_(std::move(request)) {}

  static bool await_ready() { return false; }
  bool await_suspend(std::coroutine_handle<>) {
    if constexpr (std::is_same_v<Request, Move>) {
      return coroutine_.SuspendToMove(std::move(request_.where), outcome_);
    } else {
      return coroutine_.SuspendToSleep(request_.duration, outcome_);
    }
  }
  absl::Status await_resume() {
    coroutine_.Enter();
    return std::move(outcome_);
  }

 private:
  Request request_;
  absl::Status outcome_;
};

// The awaiter that the compiler would have used for `awaitable`.
template <typename A>
decltype(auto) AwaiterOf(A&& awaitable) {
  if constexpr (requires { std::forward<A>(awaitable).operator co_await(); }) {
    return std::forward<A>(awaitable).operator co_await();
  } else if constexpr (requires {
                         operator co_await(std::forward<A>(awaitable));
                       }) {
    return operator co_await(std::forward<A>(awaitable));
  } else {
    return std::forward<A>(awaitable);
  }
}

// For another library's awaitable.
template <typename A>
class ForeignAwaiter : Awaiter {
 public:
  ForeignAwaiter(Coroutine& coroutine, A&& awaitable)
      : Awaiter(coroutine),
        inner_(internal::AwaiterOf(std::forward<A>(awaitable))) {}

  bool await_ready() { return static_cast<bool>(inner_.await_ready()); }
  template <typename Promise>
  auto await_suspend(std::coroutine_handle<Promise> handle) {
    coroutine_.Leave();
    return inner_.await_suspend(handle);
  }
  decltype(auto) await_resume() {
    coroutine_.Enter();
    return inner_.await_resume();
  }

 private:
  decltype(internal::AwaiterOf(std::declval<A>())) inner_;
};

template <typename A>
constexpr bool kHoldsFuture = kIsFuture<A>;
template <typename R>
constexpr bool kHoldsFuture<absl::StatusOr<Future<R>>> = true;

// The part of a promise_type that is the same for every result.
class PromiseBase {
 public:
  static void* operator new(size_t size) {
    void* const frame = InBlockCache::operator new(size, std::nothrow);
    if (frame == nullptr) ThrowBadAlloc();
    return frame;
  }
  static void operator delete(void* frame, size_t size) {
    InBlockCache::operator delete(frame, size);
  }

  PromiseBase(const PromiseBase&) = delete;
  PromiseBase& operator=(const PromiseBase&) = delete;
  ~PromiseBase() { coroutine_.OnFrameDestroyed(); }

  auto initial_suspend(
      std::source_location where = std::source_location::current()) noexcept {
    struct Start : std::suspend_never {
      void await_resume() const { coroutine->Enter(); }
      Coroutine* coroutine;
    };
    coroutine_.where = where;
    return Start{{}, &coroutine_};
  }
  auto final_suspend() noexcept {
    struct End : std::suspend_always {
      void await_suspend(std::coroutine_handle<>) const noexcept {
        coroutine->End();
      }
      Coroutine* coroutine;
    };
    return End{{}, &coroutine_};
  }
  void unhandled_exception() {
    coroutine_.Drop();  // A local's destructor may throw after co_return.
    coroutine_.set_exception(std::current_exception());
  }

  template <typename R>
  FutureAwaiter<R> await_transform(Future<R>&& future) {
    return {coroutine_, future};
  }
  template <typename R>
  FutureAwaiter<R> await_transform(absl::StatusOr<Future<R>>&& future) {
    if (!future.ok()) return {coroutine_, future.status()};
    return {coroutine_, future.operator*()};
  }
  StatusAwaiter<Move> await_transform(Move move) {
    return {coroutine_, std::move(move)};
  }
  StatusAwaiter<Sleep> await_transform(Sleep sleep) {
    return {coroutine_, sleep};
  }
  template <typename A>
  ForeignAwaiter<A> await_transform(A&& awaitable) {
    static_assert(!kHoldsFuture<std::remove_cvref_t<A>>,
                  "weft: co_await uses the Future up, so write "
                  "co_await std::move(future)");
    return {coroutine_, std::forward<A>(awaitable)};
  }

 protected:
  explicit PromiseBase(Coroutine& coroutine) : coroutine_(coroutine) {}

  Coroutine& coroutine_;
};

template <typename R>
class PromiseFor : public PromiseBase {
 protected:
  using State = WithResult<Coroutine, R>;

  PromiseFor() : PromiseBase(*internal::NewTask<State>({})) {}

  template <typename Promise>
  Future<R> MakeFuture(Promise& promise) {
    coroutine_.set_handle(
        std::coroutine_handle<Promise>::from_promise(promise));
    return FutureAccess::Make<R>(&coroutine_);
  }
  void Set(JoinResult<R> result) {
    static_cast<State&>(coroutine_).Set(std::move(result));
  }
};

template <typename R>
class CoroutinePromise final : public PromiseFor<R> {
 public:
  CoroutinePromise() = default;

  Future<R> get_return_object() { return this->MakeFuture(*this); }
  template <typename T = ValueOrStatus<R>>
  void return_value(T&& result) {
    this->Set(std::forward<T>(result));
  }
};

template <typename R>
  requires std::is_void_v<R>
class CoroutinePromise<R> final : public PromiseFor<R> {
 public:
  CoroutinePromise() = default;

  Future<R> get_return_object() { return this->MakeFuture(*this); }
  void return_void() { this->Set(absl::OkStatus()); }
};

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_AWAITERS_H_
