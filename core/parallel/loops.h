// ParallelInvoke, ParallelFor and ParallelReduce, as trees of forks.

#ifndef WEFT_CORE_PARALLEL_LOOPS_H_
#define WEFT_CORE_PARALLEL_LOOPS_H_

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weft/binding/result.h"
#include "weft/future/access.h"
#include "weft/parallel/pieces.h"
#include "weft/parallel/region.h"
#include "weft/stop/work_status.h"

namespace weft::internal {

template <typename F>
concept TakesItems = std::invocable<F&, int64_t>;
template <typename F>
concept LoopBody = TakesItems<F> || std::invocable<F&, int64_t, int64_t>;

template <LoopBody F>
using BodyResult = std::decay_t<typename std::conditional_t<
    TakesItems<F>, std::invoke_result<F&, int64_t>,
    std::invoke_result<F&, int64_t, int64_t>>::type>;

// NOLINTBEGIN(misc-no-recursion)

// What the forks of one call share.
class Loop {
 protected:
  Loop(Region& region, Range range, Grain grain)
      : root_(region),
        root_index_(region.depth()),
        first_(range.first),
        grain_(grain) {}

  uint64_t shortest_run() const { return grain_.shortest(); }
  bool ShouldFork(const Region& region, Range range) const {
    return range.size() >
           (&region != &root_ || region.HasLostJobAt(root_index_)
                ? grain_.shortest()
                : grain_.After(Range{first_, range.first}.size()));
  }

  // Calls `run`. A fork's failure stops only its other half, so this stops the
  // rest.
  template <typename F>
  ABSL_ATTRIBUTE_ALWAYS_INLINE absl::Status StopAllIfFails(F run) {
    absl::Cleanup on_exception = [this] { Stop(); };
    absl::Status status = run();
    std::move(on_exception).Cancel();
    if (ABSL_PREDICT_TRUE(status.ok()) || Stop()) return status;
    root_.Log({.status = std::move(status)});
    return NotRunError();
  }

 private:
  // Returns true for the first call.
  bool Stop() {
    const bool is_first = !has_failed_.exchange(true);
    root_.StopForkAt(root_index_);
    return is_first;
  }

  Region& root_;
  const size_t root_index_;
  const int64_t first_;
  const Grain grain_;
  std::atomic<bool> has_failed_ = false;
};

template <typename F>
class ForLoop : Loop {
 public:
  ForLoop(Region& region, Range range, F& f, Grain grain)
      : Loop(region, range, grain), f_(f) {}

  absl::Status Run(Region& region, Range range) {
    if (!ShouldFork(region, range)) {
      return StopAllIfFails([&] { return RunHere(region, range); });
    }
    const int64_t middle = range.Middle(shortest_run());
    return region.Fork(
        [&](Region& here) { return Run(here, {range.first, middle}); },
        [this, middle, last = range.last](Region& there) {
          return Run(there, {middle, last});
        });
  }

 private:
  absl::Status RunHere(Region& region, Range range) const {
    if constexpr (!TakesItems<F>) {
      return internal::InvokeForStatus(
          [&] { return f_(range.first, range.last); });
    } else if constexpr (std::is_void_v<BodyResult<F>>) {
      for (int64_t i = range.first; i < range.last; ++i) f_(int64_t{i});
    } else {
      for (int64_t i = range.first; i < range.last; ++i) {
        if (region.IsStopped()) return NotRunError();
        if (absl::Status status = f_(int64_t{i}); !status.ok()) return status;
      }
    }
    return absl::OkStatus();
  }

  F& f_;
};

// What a reduction adds up in: a `Term`, or an `Identity` if that is a wider
// integer.
template <typename Term, typename Identity>
using SumOf = std::conditional_t<std::is_integral_v<Term> &&
                                     std::is_integral_v<Identity> &&
                                     (sizeof(Identity) > sizeof(Term)),
                                 Identity, Term>;

// The range is halved in the same places whether or not it forks there.
template <typename T, typename F, typename Combine>
class Reduction : Loop {
 public:
  Reduction(Region& region, Range range, F& f, Combine& combine)
      : Loop(region, range,
             Grain(range.size(), region.threads(),
                   ReductionPieceSize(range.size()))),
        piece_size_(ReductionPieceSize(range.size())),
        f_(f),
        combine_(combine) {}

  // Sets `result` unless it fails.
  absl::Status Run(Region& region, Range range, std::optional<T>& result) {
    if (!ShouldFork(region, range)) {
      return StopAllIfFails([&] { return Keep(Fold(range), result); });
    }
    const int64_t middle = range.Middle(piece_size_);
    std::optional<T> back;
    absl::Status status = region.Fork(
        [&](Region& here) { return Run(here, {range.first, middle}, result); },
        [this, middle, last = range.last, &back](Region& there) {
          return Run(there, {middle, last}, back);
        });
    if (!status.ok()) return status;
    return StopAllIfFails([&] {
      T sum = Add(std::move(*result), *std::move(back));
      *result = std::move(sum);
      return absl::OkStatus();
    });
  }

  // Gives a new value, since `combine` may return a reference to an argument.
  T Add(T&& sum, T&& next) const {
    return static_cast<T>(
        std::invoke(combine_, std::move(sum), std::move(next)));
  }

 private:
  static constexpr bool kCanFail =
      !std::is_same_v<BodyResult<F>, ValueOf<BodyResult<F>>>;
  using Term = std::conditional_t<kCanFail, absl::StatusOr<T>, T>;

  static absl::Status Keep(Term term, std::optional<T>& result) {
    if constexpr (kCanFail) {
      if (!term.ok()) return std::move(term).status();
      result.emplace(*std::move(term));
    } else {
      result.emplace(std::move(term));
    }
    return absl::OkStatus();
  }

  // Adds `get_next()` to `sum`. Returns false if either has failed.
  template <typename G>
  ABSL_ATTRIBUTE_ALWAYS_INLINE bool AddNext(Term& sum, G get_next) const {
    if constexpr (kCanFail) {
      if (!sum.ok()) return false;
      Term next = get_next();
      sum = next.ok() ? Term(Add(*std::move(sum), *std::move(next)))
                      : std::move(next);
      return sum.ok();
    } else {
      sum = Add(std::move(sum), Term(get_next()));
      return true;
    }
  }

  Term Fold(Range range) const {
    if (range.size() > piece_size_) {
      const int64_t middle = range.Middle(piece_size_);
      Term sum = Fold({range.first, middle});
      AddNext(sum, [&] { return Fold({middle, range.last}); });
      return sum;
    }
    if constexpr (TakesItems<F>) {
      Term sum = f_(int64_t{range.first});
      for (int64_t i = range.first + 1; i < range.last; ++i) {
        if (!AddNext(sum, [&] { return f_(int64_t{i}); })) break;
      }
      return sum;
    } else {
      return f_(range.first, range.last);
    }
  }

  const uint64_t piece_size_;
  F& f_;
  Combine& combine_;
};

// `F` is a reference.
template <typename F>
concept Part = std::is_same_v<JoinResult<WorkResult<F>>, absl::Status>;

template <typename F, typename G>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status InvokeAll(Region& region, F& f,
                                                           G& g) {
  return region.Fork([&f](Region&) { return internal::InvokeForStatus(f); },
                     [&g](Region&) { return internal::InvokeForStatus(g); });
}

// Any other number of parts is a loop over them, which forks for each.
template <typename... Parts>
absl::Status InvokeAll(Region& region, Parts&... parts) {
  const auto invoke = [&](int64_t index) {
    absl::Status status;
    static_cast<void>(
        ((index-- == 0 && (status = internal::InvokeForStatus(parts), true)) ||
         ...));
    return status;
  };
  const Range range = {0, sizeof...(Parts)};
  return ForLoop(region, range, invoke, Grain()).Run(region, range);
}

// NOLINTEND(misc-no-recursion)

}  // namespace weft::internal

#endif  // WEFT_CORE_PARALLEL_LOOPS_H_
