#ifndef WEFT_CORE_BASE_COUNTDOWN_H_
#define WEFT_CORE_BASE_COUNTDOWN_H_

#include <chrono>

#include "absl/time/time.h"

namespace weft::internal {

// What is left of a timeout, by a clock that nobody can set.
class Countdown {
 public:
  explicit Countdown(absl::Duration timeout) : timeout_(timeout) {}

  absl::Duration left() const {
    return timeout_ - absl::FromChrono(Clock::now() - start_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const absl::Duration timeout_;
  const Clock::time_point start_ = Clock::now();
};

}  // namespace weft::internal

#endif  // WEFT_CORE_BASE_COUNTDOWN_H_
