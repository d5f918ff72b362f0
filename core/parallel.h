// Loops and fork-join on a pool's workers, with no grain size to tune.
//
//   absl::Status status =
//       weft::ParallelFor(pool, 0, rows, [&](int64_t row) { Blur(image, row);
//       });
//
// Each call returns once every part has ended, so parts may use the caller's
// locals. They run in the caller's context and the pool's floating-point mode.
// The caller runs parts too, but never unrelated tasks. Calls nest to any
// depth, on any number of workers, and in the usual case allocate nothing.
//
// The first part to fail or throw stops the rest, and is the result, unless
// another throws meanwhile. The other failures are logged, kCancelled aside.
// The current work's stop and the pool's stop them too. Parts that are running
// see that in CurrentStopToken. The others are skipped, which gives kCancelled.
// On a pool that has been stopped, or in the child of a fork, a call gives
// kFailedPrecondition. A part must not end its thread, and if it changes the
// floating-point mode it must change it back.

#ifndef WEFT_CORE_PARALLEL_H_
#define WEFT_CORE_PARALLEL_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weft/binding/call.h"
#include "weft/parallel/loops.h"
#include "weft/parallel/pieces.h"
#include "weft/parallel/region.h"
#include "weft/stop.h"         // IWYU pragma: export
#include "weft/thread_pool.h"  // IWYU pragma: export

namespace weft {

// Calls each of `parts` once. They return void or absl::Status, and may take a
// std::stop_token. It is cheap enough to call at every level of a recursion.
template <typename... Parts>
  requires(sizeof...(Parts) > 0)
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status ParallelInvoke(
    internal::PoolAndPlace pool, Parts&&... parts) {
  static_assert(
      (internal::Part<Parts&> && ...),
      "weft: ParallelInvoke keeps no values, so its parts must return "
      "void or absl::Status");
  if ((internal::IsEmpty(parts) || ...)) return internal::EmptyCallableError();
  return internal::InRegion(pool, [&parts...](internal::Region& region) {
    return internal::InvokeAll(region, parts...);
  });
}

// Calls `f(i)` once for each int64_t from `begin` up to but not including
// `end`, or `f(first, last)` on pieces of that range. `f` returns void or
// absl::Status, and is called from several threads at once. If `end` is not
// above `begin`, there is nothing to do.
template <internal::LoopBody F>
absl::Status ParallelFor(internal::PoolAndPlace pool, int64_t begin,
                         int64_t end, F&& f) {
  static_assert(
      std::is_same_v<JoinResult<internal::BodyResult<F>>, absl::Status>,
      "weft: ParallelFor keeps no values, so its body must return void "
      "or absl::Status; use ParallelReduce");
  if (internal::IsEmpty(f)) return internal::EmptyCallableError();
  if (begin >= end) return absl::OkStatus();
  return internal::InCleanRegion(pool, [&](internal::Region& region) {
    const internal::Range range = {begin, end};
    const internal::Grain grain(range.size(), region.threads());
    return internal::ForLoop(region, range, f, grain).Run(region, range);
  });
}

// Folds `identity` and then each `f(i)`, or each piece's `f(first, last)`, in
// order, with `combine(T, T)`. Gives an absl::StatusOr<T>, where `f` returns
// `T` or absl::StatusOr<T>, and `identity` converts to `T`. But if both are
// integers and `identity` is the wider, `T` is its type, so that a sum of bools
// is a count.
//
// `combine` must be associative, but need not commute. The pieces and their
// grouping depend only on the range, so the result is the same, bit for bit, on
// every run and with any number of workers.
template <
    typename Identity, internal::LoopBody F, typename Combine,
    typename T = internal::SumOf<internal::ValueOf<internal::BodyResult<F>>,
                                 std::decay_t<Identity>>>
absl::StatusOr<T> ParallelReduce(internal::PoolAndPlace pool, int64_t begin,
                                 int64_t end, Identity&& identity, F&& f,
                                 Combine&& combine) {
  using Reduction = internal::Reduction<T, std::remove_reference_t<F>,
                                        std::remove_reference_t<Combine>>;
  if (internal::IsEmpty(f) || internal::IsEmpty(combine)) {
    return internal::EmptyCallableError();
  }
  T result = static_cast<T>(std::forward<Identity>(identity));
  if (begin >= end) return result;
  absl::Status status =
      internal::InCleanRegion(pool, [&](internal::Region& region) {
        const internal::Range range = {begin, end};
        Reduction reduction(region, range, f, combine);
        std::optional<T> all;
        absl::Status outcome = reduction.Run(region, range, all);
        if (outcome.ok())
          result = reduction.Add(std::move(result), *std::move(all));
        return outcome;
      });
  if (!status.ok()) return status;
  return result;
}

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_PARALLEL_H_
