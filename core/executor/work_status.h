// The status of work that is posted or sent, whatever it returns.

#ifndef WEFT_CORE_EXECUTOR_WORK_STATUS_H_
#define WEFT_CORE_EXECUTOR_WORK_STATUS_H_

#include <functional>
#include <source_location>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "weft/binding/result.h"

namespace weft {
template <typename R>
class Future;
}  // namespace weft

namespace weft::internal {

template <typename R>
constexpr bool kIsFuture = false;
template <typename R>
constexpr bool kIsFuture<Future<R>> = true;

template <typename F>
concept ReturnsFuture = kIsFuture<std::decay_t<std::invoke_result_t<F>>>;

template <typename F>
absl::Status RejectFuture() {
  static_assert(!ReturnsFuture<F>,
                "weft: posted work is destroyed when it returns, so it must not "
                "return a Future; use PostAfter(absl::ZeroDuration(), f)");
  return absl::OkStatus();
}

// Calling it gives an absl::Status or an absl::StatusOr.
template <typename F>
concept CanFail =
    std::is_same_v<std::decay_t<std::invoke_result_t<F>>,
                   JoinResult<std::decay_t<std::invoke_result_t<F>>>>;

template <typename F>
absl::Status InvokeForStatus(F&& work) {
  if constexpr (!CanFail<F>) {
    static_cast<void>(std::invoke(std::forward<F>(work)));
    return absl::OkStatus();
  } else if constexpr (std::is_convertible_v<std::invoke_result_t<F>,
                                             absl::Status>) {
    return std::invoke(std::forward<F>(work));
  } else {
    return std::invoke(std::forward<F>(work)).status();
  }
}

void LogPostedFailure(const absl::Status& status, std::source_location where);

// `work`, as a function that logs its failure and returns nothing.
template <typename F>
auto LoggingFailure(F work, std::source_location where) {
  return [work = std::move(work), where]() mutable {
    const absl::Status status = internal::InvokeForStatus(std::move(work));
    if (!status.ok()) internal::LogPostedFailure(status, where);
  };
}

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_WORK_STATUS_H_
