// What stops a ThreadGroup or a TaskGroup, besides its own failures.

#ifndef WEFT_CORE_GROUP_OPTIONS_H_
#define WEFT_CORE_GROUP_OPTIONS_H_

#include <optional>
#include <stop_token>

#include "absl/time/time.h"

namespace weft {

// Both outlast Join: a group that either has stopped stays stopped.
struct GroupOptions {
  // The group stops when this does. Unset, a TaskGroup follows the work that
  // made it while that lasts, and a ThreadGroup follows nothing. An empty token
  // makes a TaskGroup follow nothing too.
  std::optional<std::stop_token> stop = {};

  // Counted from the group's construction. It stops the group on time, even
  // while every worker is busy. Join then gives kDeadlineExceeded, unless every
  // member had ended or one had failed before that.
  absl::Duration timeout = absl::InfiniteDuration();
};

}  // namespace weft

#endif  // WEFT_CORE_GROUP_OPTIONS_H_
