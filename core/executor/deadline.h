#ifndef WEFT_CORE_EXECUTOR_DEADLINE_H_
#define WEFT_CORE_EXECUTOR_DEADLINE_H_

#include "absl/time/time.h"

namespace weft::internal {

// How long a call may wait: until a time of day, or for a duration that ignores
// the time of day.
struct Deadline {
  absl::Time time = absl::InfiniteFuture();
  absl::Duration timeout = absl::InfiniteDuration();
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_DEADLINE_H_
