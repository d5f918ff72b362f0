#ifndef WEFT_CORE_EXECUTOR_DEADLINE_H_
#define WEFT_CORE_EXECUTOR_DEADLINE_H_

#include "absl/time/time.h"

namespace weft::internal {

class StopState;

// How long to wait for room in a pool's queue. At most one limit is finite.
struct Deadline {
  constexpr Deadline() = default;
  // NOLINTBEGIN(google-explicit-constructor): users pass either.
  constexpr Deadline(absl::Time until) : time(until) {}
  constexpr Deadline(absl::Duration limit) : timeout(limit) {}
  // NOLINTEND(google-explicit-constructor)

  absl::Time time = absl::InfiniteFuture();
  absl::Duration timeout = absl::InfiniteDuration();
  StopState* stop = nullptr;  // Ends the wait with kCancelled.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_DEADLINE_H_
