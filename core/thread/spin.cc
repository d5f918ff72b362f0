#include "weft/thread/spin.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <thread>

#include "absl/functional/function_ref.h"
#include "weft/backend.h"

namespace weft::internal {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kMoment(4);
constexpr std::chrono::microseconds kGiveUpAfter(50);
// The awaited thread may be queued behind us on this very CPU.
constexpr std::chrono::microseconds kYieldAfter(2);

// On a busy machine a yield hands a stranger a whole time slice, where a
// sleeper would be woken at once. After losing one, we rest from yielding for
// many times as long.
class Rest {
 public:
  bool Covers(Clock::time_point now) const { return now < until_; }

  // Returns true if `lost` was long enough to begin a rest.
  bool BeginIfSlice(Clock::duration lost) {
    if (lost <= kShortestSlice) return false;
    until_ = Clock::now() + kFactor * std::min(lost, kLongestSlice);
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
constinit thread_local Rest spin_rest;

// Meanwhile a spin pays only if the awaited thread is on another CPU, so each
// one that fails doubles the number of waits until the next.
constexpr std::chrono::microseconds kWakeUp(20);
constinit thread_local unsigned waits_since_success = 0;
// By now a producer on this CPU may be waking us for each item.
constexpr unsigned kNapFromWait = 32;

// Lets others get ahead. A sleep cannot lose a slice, but may last a tick.
void Nap() {
  if (!backend::GetTraits().sleeps_briefly) return std::this_thread::yield();
  const backend::NoCancellation no_cancellation;
  std::this_thread::sleep_for(kMoment);
}

bool SpinWhileResting(absl::FunctionRef<bool()> done, Clock::time_point start) {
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
  if (spin_rest.Covers(start)) return SpinWhileResting(done, start);
  while (!done()) {
    const Clock::time_point now = Clock::now();
    if (now - start > kGiveUpAfter) return false;
    if (now - start <= kYieldAfter) continue;
    std::this_thread::yield();
    if (spin_rest.BeginIfSlice(Clock::now() - now)) waits_since_success = 0;
  }
  return true;
}

void Linger(const Arrivals& arrivals) {
  // A slice is not lost as far as it filled the queue at this pace.
  constexpr std::chrono::nanoseconds kPace(500);
  static constinit thread_local Rest rest;
  if (!backend::MaySpin()) return;
  const Clock::time_point start = Clock::now();
  const bool yields = !rest.Covers(start);
  if (!yields && waits_since_success > 0) return;
  const uint32_t before = arrivals.count();
  Clock::duration spent = {};
  for (; spent < kMoment; spent = Clock::now() - start) {
    if (yields && spent > kYieldAfter) std::this_thread::yield();
  }
  rest.BeginIfSlice(spent - (arrivals.count() - before) * kPace);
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
