#include "weft/thread/spin.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <thread>

#include "absl/functional/function_ref.h"
#include "weft/seam/cancellation.h"
#include "weft/seam/threads.h"

namespace weft::internal {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kMoment(4);
constexpr std::chrono::microseconds kGiveUpAfter(50);
// The awaited thread may be queued behind us on this very CPU.
constexpr std::chrono::microseconds kYieldAfter(2);

// On a busy machine, a yield gives an unrelated thread a whole time slice,
// where a sleep would have ended at once. After a yield that cost so much, we
// do not yield again for many times as long.
class YieldPause {
 public:
  bool Covers(Clock::time_point now) const { return now < until_; }

  // Returns true if a yield that took `delay` begins a pause.
  bool BeginIfSlow(Clock::duration delay) {
    if (delay <= kShortestSlice) return false;
    until_ = Clock::now() + kFactor * std::min(delay, kLongestSlice);
    return true;
  }

 private:
  static constexpr Clock::duration kShortestSlice =
      std::chrono::microseconds(500);
  static constexpr Clock::duration kLongestSlice =
      std::chrono::milliseconds(10);
  static constexpr int kFactor = 50;

  Clock::time_point until_;
};
constinit thread_local YieldPause spin_pause;

// During a pause, a spin pays only if the awaited thread is on another CPU. So
// each spin that fails doubles the number of waits until we try the next.
constexpr std::chrono::microseconds kWakeUp(20);
constinit thread_local unsigned waits_since_success = 0;
// After this many, a producer on this CPU may be waking us for each item.
constexpr unsigned kNapFromWait = 32;

// Lets other threads run for a moment. A sleep is better than a yield, unless
// the OS rounds it up to a timer's tick.
void Nap() {
  if (!backend::GetTraits().sleeps_briefly) return std::this_thread::yield();
  const backend::NoCancellation no_cancellation;
  std::this_thread::sleep_for(kMoment);
}

bool SpinWithoutYielding(absl::FunctionRef<bool()> done,
                         Clock::time_point start) {
  if (!std::has_single_bit(++waits_since_success)) return false;
  while (Clock::now() - start <= kWakeUp) {
    if (!done()) continue;
    waits_since_success = 0;
    return true;
  }
  if (waits_since_success >= kNapFromWait) Nap();
  return done();
}

}  // namespace

bool SpinUntil(absl::FunctionRef<bool()> done) {
  if (done()) return true;
  if (!backend::MaySpin()) return false;
  const Clock::time_point start = Clock::now();
  if (spin_pause.Covers(start)) return SpinWithoutYielding(done, start);
  while (!done()) {
    const Clock::time_point now = Clock::now();
    if (now - start > kGiveUpAfter) return false;
    if (now - start <= kYieldAfter) continue;
    std::this_thread::yield();
    if (spin_pause.BeginIfSlow(Clock::now() - now)) waits_since_success = 0;
  }
  return true;
}

void Linger(const Arrivals& arrivals) {
  // Yielding is only a loss if the producer added few tasks in the meantime.
  constexpr std::chrono::nanoseconds kTimePerTask(500);
  static constinit thread_local YieldPause pause;
  if (!backend::MaySpin()) return;
  const Clock::time_point start = Clock::now();
  const bool yields = !pause.Covers(start);
  if (!yields && waits_since_success > 0) return;
  const uint32_t before = arrivals.count();
  Clock::duration spent = {};
  for (; spent < kMoment; spent = Clock::now() - start) {
    if (yields && spent > kYieldAfter) std::this_thread::yield();
  }
  pause.BeginIfSlow(spent - (arrivals.count() - before) * kTimePerTask);
}

void BackOff() {
  static constinit thread_local Clock::time_point last_ended;
  if (!backend::MaySpin()) return;
  const Clock::time_point start = Clock::now();
  if (start - last_ended < kMoment) Nap();
  do {
    last_ended = Clock::now();
  } while (last_ended - start < kMoment);
}

}  // namespace weft::internal
