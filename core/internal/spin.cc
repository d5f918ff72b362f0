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

// The awaited thread may be queued behind us on this very CPU.
constexpr std::chrono::microseconds kYieldAfter(2);
constexpr std::chrono::microseconds kGiveUpAfter(50);

// On a busy machine a yield hands a stranger a whole time slice, where a
// sleeper would be woken at once. After losing one, we do without for many
// times as long.
constexpr std::chrono::microseconds kLostSlice(500);
constexpr std::chrono::microseconds kLongestSlice(10'000);
constexpr int kRestFactor = 50;
constinit thread_local Clock::time_point rest_until;

// Meanwhile a spin pays only if the awaited thread is on another CPU, so each
// one that fails doubles the number of waits until the next.
constexpr std::chrono::microseconds kWakeUp(20);
constinit thread_local unsigned waits_since_success = 0;
// A producer on this CPU may be waking us for each item. A nap lets it get
// ahead, after which it is met with Linger.
constexpr unsigned kNapFromWait = 32;

bool SpinWithoutYielding(absl::FunctionRef<bool()> done,
                         Clock::time_point start) {
  if (!std::has_single_bit(++waits_since_success)) return false;
  while (Clock::now() - start <= kWakeUp) {
    if (!done()) continue;
    waits_since_success = 0;
    return true;
  }
  if (waits_since_success < kNapFromWait) return false;
  const backend::NoCancellation no_cancellation;
  std::this_thread::sleep_for(kWakeUp);
  return done();
}

}  // namespace

bool SpinUntil(absl::FunctionRef<bool()> done) {
  if (done()) return true;
  if (!backend::MaySpin()) return false;
  const Clock::time_point start = Clock::now();
  if (start < rest_until) return SpinWithoutYielding(done, start);
  while (!done()) {
    const Clock::time_point now = Clock::now();
    if (now - start > kGiveUpAfter) return false;
    if (now - start <= kYieldAfter) continue;
    std::this_thread::yield();
    const Clock::duration lost = Clock::now() - now;
    if (lost > kLostSlice) {
      waits_since_success = 0;
      rest_until =
          now + kRestFactor * std::min<Clock::duration>(lost, kLongestSlice);
    }
  }
  return true;
}

// It yields even on a busy machine: while work streams in, a lost slice only
// makes the next batch longer.
void Linger(std::chrono::microseconds time) {
  if (!backend::MaySpin()) return;
  const Clock::time_point start = Clock::now();
  for (Clock::duration spent{}; spent < time; spent = Clock::now() - start) {
    if (spent > kYieldAfter) std::this_thread::yield();
  }
}

}  // namespace weft::internal
