#include "weft/internal/spin.h"

#include <algorithm>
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
// times as long, and spin only for as long as a wake-up takes.
constexpr std::chrono::microseconds kLostSlice(500);
constexpr std::chrono::microseconds kLongestSlice(10'000);
constexpr int kRestFactor = 50;
constexpr std::chrono::microseconds kGiveUpAtRestAfter(20);
constinit thread_local Clock::time_point rest_until;

// One turn of a spin that began at `start`. Returns false when it should end.
bool Turn(Clock::time_point start, Clock::duration limit) {
  const Clock::time_point now = Clock::now();
  if (now - start > limit) return false;
  if (now - start <= kYieldAfter) return true;
  if (now < rest_until) return now - start <= kGiveUpAtRestAfter;
  std::this_thread::yield();
  const Clock::duration lost = Clock::now() - now;
  if (lost > kLostSlice) {
    rest_until =
        now + kRestFactor * std::min<Clock::duration>(lost, kLongestSlice);
  }
  return true;
}

}  // namespace

bool SpinUntil(absl::FunctionRef<bool()> done) {
  if (done()) return true;
  if (!backend::MaySpin()) return false;
  const Clock::time_point start = Clock::now();
  while (!done()) {
    if (!Turn(start, kGiveUpAfter)) return false;
  }
  return true;
}

void Linger(std::chrono::microseconds time) {
  if (!backend::MaySpin()) return;
  const Clock::time_point start = Clock::now();
  while (Turn(start, time)) {
  }
}

}  // namespace weft::internal
