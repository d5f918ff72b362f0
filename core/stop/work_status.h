// The status of work that is posted or sent, whatever it returns.

#ifndef WEFT_CORE_STOP_WORK_STATUS_H_
#define WEFT_CORE_STOP_WORK_STATUS_H_

#include <concepts>
#include <functional>
#include <source_location>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "weft/binding/result.h"

namespace weft {
template <typename R>
class Future;
std::stop_token CurrentStopToken();
}  // namespace weft

namespace weft::internal {

template <typename R>
constexpr bool kIsFuture = false;
template <typename R>
constexpr bool kIsFuture<Future<R>> = true;

// Work that can be called either way gets no token.
template <typename F>
concept NeedsToken = !std::invocable<F> && std::invocable<F, std::stop_token>;

template <typename F>
  requires std::invocable<F> || NeedsToken<F>
using WorkResult = std::decay_t<typename std::conditional_t<
    NeedsToken<F>, std::invoke_result<F, std::stop_token>,
    std::invoke_result<F>>::type>;

template <typename F>
concept ReturnsFuture = kIsFuture<WorkResult<F>>;

template <typename F>
absl::Status RejectFuture() {
  static_assert(
      !ReturnsFuture<F>,
      "weft: posted work is destroyed when it returns, so it must not "
      "return a Future; use PostAfter(absl::ZeroDuration(), f)");
  return absl::OkStatus();
}

// Calling it gives an absl::Status or an absl::StatusOr.
template <typename F>
concept CanFail = std::is_same_v<WorkResult<F>, JoinResult<WorkResult<F>>>;

// It cannot be passed on as a function that takes and returns nothing.
template <typename F>
concept NeedsWrapping = (CanFail<F> || NeedsToken<F>) && !ReturnsFuture<F>;

template <typename F>
absl::Status InvokeForStatus(F&& work) {
  if constexpr (NeedsToken<F>) {
    return internal::InvokeForStatus([&work]() -> decltype(auto) {
      return std::invoke(std::forward<F>(work), CurrentStopToken());
    });
  } else if constexpr (CanFail<F>) {
    return internal::StatusOf(std::invoke(std::forward<F>(work)));
  } else {
    static_cast<void>(std::invoke(std::forward<F>(work)));
    return absl::OkStatus();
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

#endif  // WEFT_CORE_STOP_WORK_STATUS_H_
