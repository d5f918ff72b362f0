// Futures that pass on the result of another.

#ifndef WEFT_CORE_FUTURE_RELAY_H_
#define WEFT_CORE_FUTURE_RELAY_H_

#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weft/binding/exceptions.h"
#include "weft/executor/task.h"
#include "weft/future/access.h"
#include "weft/future/dependent.h"

namespace weft::internal {

// Waits for a Future<Future<R>>, and then for the Future that it gave.
template <typename R>
class Unwrapper final : public WithResult<Dependent, R> {
 private:
  FutureTask* OnReady(FutureTask& input) override {
    if (std::exchange(has_inner_, true)) {
      internal::MoveResult<R>(input, *this);
    } else if (!input.has_succeeded()) {
      this->Fail(input.TakeFailure());
    } else {
      OwnedTask inner;
      this->set_exception(Catch([&] {
        auto future = internal::TakeResult<Future<R>>(input);
        inner = FutureAccess::Take(future.operator*());
      }));
      if (inner != nullptr) return this->Follow(std::move(inner));
    }
    this->DropInput();
    return this;
  }

  bool has_inner_ = false;
};

// The second parameter only names `R`.
template <typename Outer, typename R>
Future<R> Unwrapped(Future<Outer>& outer, Future<R>* /*inner*/,
                    std::source_location where) {
  FutureAccess::Prepare(outer);
  auto* const task = internal::NewTask<Unwrapper<R>>(where);
  CompleteIfAny(task->Follow(FutureAccess::Take(outer)));
  return FutureAccess::Make<R>(task);
}

// Stands for the Future that a task's callable returned, and keeps that
// callable until it is ready. A coroutine lambda's captures are in there.
class KeeperBase : public Dependent {
 public:
  void Keep(FutureTask& task) {
    task.keeps_call = true;
    kept_ = internal::Pin(task);
  }

 protected:
  FutureTask* Finish();

 private:
  void OnStopRequest() final;

  Pinned<> kept_;  // Guarded by the lock.
};

template <typename R>
class Keeper final : public WithResult<KeeperBase, R> {
 private:
  FutureTask* OnReady(FutureTask& input) override {
    internal::MoveResult<R>(input, *this);
    return this->Finish();
  }
};

template <typename Base, typename R>
class WithKeptCall : public WithResult<Base, Future<R>> {
 public:
  template <typename F>
  void Record(F call) {
    // First, since nothing may fail once a coroutine is using the callable.
    std::unique_ptr<Keeper<R>> keeper(
        internal::NewTask<Keeper<R>>(this->where));
    Future<R> future = call.operator()();
    if (!future.WaitFor(absl::ZeroDuration())) {
      OwnedTask returned = FutureAccess::Take(future);
      keeper->Keep(*this);
      future = FutureAccess::Make<R>(keeper.get());
      CompleteIfAny(keeper.release()->Follow(std::move(returned)));
    }
    this->Set(std::move(future));
  }
};

// The state for a callable that returns `R`.
template <typename Base, typename R>
struct TaskChoice : std::type_identity<WithResult<Base, R>> {};
template <typename Base, typename R>
struct TaskChoice<Base, Future<R>> : std::type_identity<WithKeptCall<Base, R>> {
};
template <typename Base, typename R>
using TaskFor = typename TaskChoice<Base, R>::type;

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_RELAY_H_
