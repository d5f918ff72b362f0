// Waits for a duration ignore the time of day. Here that jumps by an hour each
// time that it is read.

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <atomic>

#include "weft/test/testing.h"
#include "weft/thread_pool.h"

namespace {
std::atomic<int> direction = 0;
std::atomic<int> jumps = 0;
}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME) time->tv_sec += 3600 * direction * ++jumps;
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

  direction = -1;
  const absl::Time first = absl::Now();
  EXPECT_LT(absl::Now(), first);
  EXPECT_ERROR(pool->Schedule(absl::Milliseconds(5), block), kResourceExhausted,
               "full");
  EXPECT_FALSE(running.WaitFor(absl::Milliseconds(5)));
  EXPECT_FALSE(pool->WaitFor(absl::Milliseconds(5)));
  direction = 0;
  may_end.Notify();
  pool->Wait();
}

// To the kernel, that is a clock which was set back just after we read it.
TEST(Clock, WaitsAndTimersEndWhileTheClockReadsAhead) {
  if (RuntimeName() == "musl")
    GTEST_SKIP() << "musl's timed waits go by the time of day";
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  direction = 1;
  EXPECT_OK(SleepFor(absl::Milliseconds(5)));
  EXPECT_OK(Must(pool->SubmitAfter(absl::Milliseconds(50), [] {})).Get());
  direction = 0;
}

}  // namespace
}  // namespace weft::test
