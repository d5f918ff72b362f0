#include "weft/internal/spin.h"

#include <algorithm>
#include <bit>
#include <chrono>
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
constexpr std::chrono::microseconds kLostSlice(500);
constexpr std::chrono::microseconds kLongestSlice(10'000);
constexpr int kRestFactor = 50;
constinit thread_local Clock::time_point rest_until;

// Meanwhile a spin pays only if the awaited thread is on another CPU, so each
// one that fails doubles the number of waits until the next.
constexpr std::chrono::microseconds kWakeUp(20);
constinit thread_local unsigned waits_since_success = 0;
// By now a producer on this CPU may be waking us for each item.
constexpr unsigned kNapFromWait = 32;

void Yield(Clock::time_point now) {
  std::this_thread::yield();
  const Clock::duration lost = Clock::now() - now;
  if (lost <= kLostSlice) return;
  rest_until =
      now + kRestFactor * std::min<Clock::duration>(lost, kLongestSlice);
  waits_since_success = 0;
}

// Lets others get ahead. Unlike a yield it cannot cost a slice.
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
  if (start < rest_until) return SpinWhileResting(done, start);
  while (!done()) {
    const Clock::time_point now = Clock::now();
    if (now - start > kGiveUpAfter) return false;
    if (now - start > kYieldAfter) Yield(now);
  }
  return true;
}

void Linger() {
  if (!backend::MaySpin()) return;
  const Clock::time_point start = Clock::now();
  const bool is_resting = start < rest_until;
  if (is_resting && waits_since_success > 0) return;
  for (Clock::time_point now = start; now - start < kMoment;
       now = Clock::now()) {
    if (!is_resting && now - start > kYieldAfter) Yield(now);
  }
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
