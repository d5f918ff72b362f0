// Waits for a duration ignore the time of day. Here that jumps back an hour
// each time that it is read.

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <atomic>

#include "weft/test/testing.h"
#include "weft/thread_pool.h"

namespace {
std::atomic<bool> is_jumping = false;
std::atomic<int> jumps = 0;
}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME && is_jumping) time->tv_sec -= 3600 * ++jumps;
  return result;
}

namespace weft::test {
namespace {

TEST(Clock, APoolsTimedWaitsEndWhileTheClockGoesBack) {
  const auto pool = Must(ThreadPool::Create({.threads = 1, .max_queued = 1}));
  absl::Notification may_end;
  const auto block = [&] { may_end.WaitForNotification(); };
  auto running = Must(pool->Submit(block));
  ASSERT_OK(pool->Schedule(block));

  is_jumping = true;
  const absl::Time first = absl::Now();
  EXPECT_LT(absl::Now(), first);
  EXPECT_ERROR(pool->Schedule(absl::Milliseconds(5), block), kResourceExhausted,
               "full");
  EXPECT_FALSE(running.WaitFor(absl::Milliseconds(5)));
  EXPECT_FALSE(pool->WaitFor(absl::Milliseconds(5)));
  is_jumping = false;
  may_end.Notify();
  pool->Wait();
}

}  // namespace
}  // namespace weft::test
