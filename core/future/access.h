// Between a Future and its state.

#ifndef WEFT_CORE_FUTURE_ACCESS_H_
#define WEFT_CORE_FUTURE_ACCESS_H_

#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weft/binding/result.h"
#include "weft/executor/task.h"
#include "weft/future/dependent.h"

namespace weft {

template <typename R>
class Future;

namespace internal {

// What a success of JoinResult<R> holds: void, or the `T` of absl::StatusOr<T>.
template <typename Result>
struct ValueIn : std::type_identity<void> {};
template <typename T>
struct ValueIn<absl::StatusOr<T>> : std::type_identity<T> {};
template <typename R>
using ValueOf = typename ValueIn<JoinResult<R>>::type;

// What a braced list stands for, where a result is wanted.
template <typename R>
using ValueOrStatus =
    std::conditional_t<std::is_void_v<ValueOf<R>>, absl::Status, ValueOf<R>>;

inline absl::Status EmptyFutureError() {
  return absl::FailedPreconditionError("weft: Get: the Future is empty");
}

struct FutureAccess {
  template <typename R>
  static Future<R> Make(FutureTask* task) {
    Future<R> future;
    future.handle_.Reset(OwnedTask(task));
    return future;
  }

  template <typename R>
  static Future<R> Failed(absl::Status failure) {
    FutureTask* const task = internal::NewTask<WithResult<Dependent, R>>({});
    task->Fail(std::move(failure));
    task->CompleteAlone();
    return Make<R>(task);
  }

  // Makes sure that `future` has a state that will be done one day, and returns
  // that. One on which Get would fail at once is given that failure.
  template <typename R>
  static FutureTask& Prepare(Future<R>& future) {
    const FutureTask* const task = future.handle_.get();
    if (task == nullptr || (task->is_inherited() && !task->is_done())) {
      future = Failed<R>(internal::StatusOf(future.Get()));
    }
    return *future.handle_.get();
  }

  template <typename R>
  static OwnedTask Take(Future<R>& future) {
    FutureAccess::Prepare(future);
    return future.handle_.Release();
  }
};

}  // namespace internal
}  // namespace weft

#endif  // WEFT_CORE_FUTURE_ACCESS_H_
