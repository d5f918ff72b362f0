// ParallelInvoke, ParallelFor and ParallelReduce, as trees of forks.

#ifndef WEFT_CORE_PARALLEL_LOOPS_H_
#define WEFT_CORE_PARALLEL_LOOPS_H_

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "weft/binding/result.h"
#include "weft/future/access.h"
#include "weft/parallel/pieces.h"
#include "weft/parallel/region.h"
#include "weft/stop/work_status.h"

namespace weft::internal {

// NOLINTBEGIN(misc-no-recursion)

template <typename F, typename... Rest>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status InvokeAll(Region& region, F& f,
                                                           Rest&... rest) {
  static_assert(std::is_same_v<JoinResult<WorkResult<F&>>, absl::Status>,
                "weft: ParallelInvoke keeps no values, so its parts must return "
                "void or absl::Status");
  if constexpr (sizeof...(Rest) == 0) {
    return internal::InvokeForStatus(f);
  } else {
    return region.Fork(
        [&f](Region& here) { return internal::InvokeAll(here, f); },
        [&rest...](Region& there) { return internal::InvokeAll(there, rest...); });
  }
}

template <typename F>
concept TakesItems = std::invocable<F&, int64_t>;
template <typename F>
concept LoopBody = TakesItems<F> || std::invocable<F&, int64_t, int64_t>;

template <LoopBody F>
using BodyResult = std::decay_t<typename std::conditional_t<
    TakesItems<F>, std::invoke_result<F&, int64_t>,
    std::invoke_result<F&, int64_t, int64_t>>::type>;

template <typename F>
struct ForLoop {
  absl::Status Run(Region& region, Range range) const {
    if (range.size() <= piece_size) return RunPiece(region, range);
    return region.Fork(
        [&](Region& here) { return Run(here, range.front_half()); },
        [&](Region& there) { return Run(there, range.back_half()); });
  }

  absl::Status RunPiece(Region& region, Range range) const {
    if constexpr (!TakesItems<F>) {
      return internal::InvokeForStatus([&] { return f(range.first, range.last); });
    } else if constexpr (std::is_void_v<BodyResult<F>>) {
      for (int64_t i = range.first; i < range.last; ++i) f(int64_t{i});
    } else {
      for (int64_t i = range.first; i < range.last; ++i) {
        if (region.IsStopped()) return NotRunError();
        if (absl::Status status = f(int64_t{i}); !status.ok()) return status;
      }
    }
    return absl::OkStatus();
  }

  F& f;
  uint64_t piece_size;
};

template <typename F, typename Combine>
struct Reduction {
  using T = ValueOf<BodyResult<F>>;

  // Each sets `result` unless it fails.

  absl::Status Run(Region& region, Range range, std::optional<T>& result) const {
    if (range.size() <= piece_size) return RunPiece(range, result);
    std::optional<T> back;
    absl::Status status = region.Fork(
        [&](Region& here) { return Run(here, range.front_half(), result); },
        [&](Region& there) { return Run(there, range.back_half(), back); });
    if (status.ok()) Add(*result, *std::move(back));
    return status;
  }

  absl::Status RunPiece(Range range, std::optional<T>& result) const {
    if constexpr (!TakesItems<F>) {
      return Fold(result, f(range.first, range.last));
    } else if constexpr (std::is_same_v<BodyResult<F>, T>) {
      T sum = f(int64_t{range.first});
      for (int64_t i = range.first + 1; i < range.last; ++i) Add(sum, f(int64_t{i}));
      result.emplace(std::move(sum));
    } else {
      for (int64_t i = range.first; i < range.last; ++i) {
        absl::Status status = Fold(result, f(int64_t{i}));
        if (!status.ok()) return status;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Fold(std::optional<T>& result, BodyResult<F> next) const {
    if constexpr (std::is_same_v<BodyResult<F>, T>) {
      result.emplace(std::move(next));
    } else if (!next.ok()) {
      return next.status();
    } else if (result.has_value()) {
      Add(*result, *std::move(next));
    } else {
      result.emplace(*std::move(next));
    }
    return absl::OkStatus();
  }

  // By way of a new value, since `combine` may return a reference to `sum`.
  void Add(T& sum, T next) const {
    sum = static_cast<T>(std::invoke(combine, std::move(sum), std::move(next)));
  }

  F& f;
  Combine& combine;
  uint64_t piece_size;
};

// NOLINTEND(misc-no-recursion)

}  // namespace weft::internal

#endif  // WEFT_CORE_PARALLEL_LOOPS_H_
