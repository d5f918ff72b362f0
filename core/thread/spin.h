// Polling for a moment before going to sleep.

#ifndef WEFT_CORE_THREAD_SPIN_H_
#define WEFT_CORE_THREAD_SPIN_H_

#include <algorithm>
#include <chrono>

#include "absl/functional/function_ref.h"

namespace weft::internal {

// Polls `done` under the caller's own SpinPolicy, and returns its last answer.
// A thread that has only one CPU asks once.
bool SpinUntil(absl::FunctionRef<bool()> done);

// A spin pays if the wait is shorter than a sleep and a wake-up would be. A
// thread's waits tend to resemble each other. So after spins that did not pay,
// it rests from spinning, for twice as long each time.
class SpinPolicy {
 public:
  using Clock = std::chrono::steady_clock;

  // About what it takes to wake a thread on an idle CPU.
  static constexpr Clock::duration kMaxSpin = std::chrono::microseconds(50);
  // Spins that do not pay then take a thousandth of the thread's time.
  static constexpr Clock::duration kMaxRest = 1000 * kMaxSpin;

  // `Machine` has Now(), Relax() and GiveWay(), which yields the CPU.
  template <typename Machine>
  bool SpinUntil(Machine& machine, absl::FunctionRef<bool()> done) {
    const Clock::time_point start = machine.Now();
    if (start < rest_until_) return false;
    for (bool has_yielded = false;;) {
      machine.Relax();
      const bool is_done = done();
      const Clock::duration spent = machine.Now() - start;
      if (spent > kMaxSpin) {
        // The yield can make `spent` a whole time slice, and the rest as long.
        rest_until_ = start + spent + std::min(spent * rest_factor_, kMaxRest);
        rest_factor_ = std::min(2 * rest_factor_ + 1, 1000);
        return is_done;
      }
      if (is_done) {
        rest_factor_ = 0;
        return true;
      }
      // Once, in case the thread that we wait for is queued on this very CPU.
      if (!has_yielded && spent > kMaxSpin / 25) {
        machine.GiveWay();
        has_yielded = true;
      }
    }
  }

 private:
  Clock::time_point rest_until_;
  int rest_factor_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_SPIN_H_
