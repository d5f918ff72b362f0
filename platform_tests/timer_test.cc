// Work that runs later, or periodically.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "weft/context.h"
#include "weft/run_loop.h"
#include "weft/test/allocations.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

constinit const ContextLocal<int> request;

class Stopwatch {
 public:
  absl::Duration elapsed() const { return absl::FromChrono(Now() - start_); }

 private:
  static std::chrono::steady_clock::time_point Now() {
    return std::chrono::steady_clock::now();
  }
  const std::chrono::steady_clock::time_point start_ = Now();
};

TEST(Timer, RunsInItsCallersContextAndNeverEarly) {
  const auto pool = Pool(2);
  const auto bound = request.Bind(2);
  std::vector<Future<int>> futures;
  for (int i = -5; i < 100; ++i) {
    const absl::Duration delay = absl::Microseconds(170 * i);
    futures.push_back(Must(pool->SubmitAfter(
        delay,
        [&, delay, watch = Stopwatch()](int n) {
          EXPECT_GE(watch.elapsed(), delay);
          EXPECT_TRUE(pool->CurrentWorker().has_value());
          return n * *request.Get();
        },
        21)));
  }
  for (Future<int>& future : futures) EXPECT_EQ(Must(future.Get()), 42);
}

TEST(Timer, ThoseThatAreDueRunInOrderAndTheOthersAreNotWaitedFor) {
  Trace trace;
  RunLoop loop;
  EXPECT_OK(loop.PostAfter(absl::InfiniteDuration(), trace.Adder("never")));
  EXPECT_OK(loop.PostAfter(absl::Hours(1), trace.Adder("later")));
  for (const char* word : {"a", "b", "c"}) {
    EXPECT_OK(loop.PostAfter(absl::Milliseconds(2), trace.Adder(word)));
  }
  EXPECT_OK(SleepFor(absl::Milliseconds(2)));
  EXPECT_OK(loop.RunUntilIdle());
  EXPECT_EQ(trace.text(), "a b c");

  const auto pool = Pool(1);
  EXPECT_OK(pool->SubmitAfter(absl::Hours(1), trace.Adder("later")));
  EXPECT_OK(pool->SubmitAfter(absl::Milliseconds(1), trace.Adder("d")));
  EXPECT_OK(SleepFor(absl::Milliseconds(1)));
  pool->Wait();
  EXPECT_EQ(trace.text(), "a b c d");
}

TEST(Timer, NeverWaitsForRoom) {
  const auto pool = Pool(1, /*max_queued=*/1);
  const Occupied occupied(*pool);
  EXPECT_OK(pool->Schedule([] {}));
  EXPECT_OK(pool->SubmitAfter(absl::ZeroDuration(), [] {}));
  EXPECT_OK(pool->SubmitAfter(absl::Milliseconds(1), [] {}));
  EXPECT_TRUE(Eventually([&] { return pool->queued() == 3; }));
}

TEST(Timer, ItsOwnersEndCancelsIt) {
  for (int way = 0; way < 4; ++way) {
    Tally tallies[2];
    auto pool = Pool(1);
    auto loop = std::make_unique<RunLoop>();
    const absl::Duration hour = absl::Hours(1);
    Future<> futures[] = {
        Must(way < 2 ? pool->SubmitAfter(hour, tallies[0].Work())
                     : loop->PostAfter(hour, tallies[0].Work())),
        Must(way < 2 ? pool->SubmitEvery(hour, tallies[1].Work())
                     : loop->PostEvery(hour, tallies[1].Work()))};
    if (way == 0) pool = nullptr;
    if (way == 2) loop = nullptr;
    if (way == 1) {
      pool->RequestStop();
      EXPECT_ERROR(pool->SubmitAfter(hour, [] {}), kFailedPrecondition, "stop");
    }
    if (way == 3) {
      loop->Stop();
      EXPECT_ERROR(loop->PostEvery(hour, [] {}), kFailedPrecondition, "stop");
    }
    for (int i = 0; i < 2; ++i) {
      EXPECT_EQ(tallies[i].ends, 1);
      EXPECT_CODE(futures[i].Get(), kCancelled);
    }
  }
}

TEST(Timer, OneThatKeepsSettingItselfLetsThePoolEnd) {
  std::function<void()> again;
  const auto pool = Pool(1);
  again = [&again, &own = *pool] {
    own.SubmitAfter(absl::ZeroDuration(), std::ref(again)).IgnoreError();
  };
  again();
  EXPECT_FALSE(pool->WaitFor(absl::Milliseconds(1)));
}

TEST(Timer, BadInputIsRefused) {
  const auto pool = Pool(1);
  void (*null)() = nullptr;
  EXPECT_ERROR(pool->SubmitAfter(absl::Hours(1), null), kInvalidArgument,
               "null");
  EXPECT_ERROR(pool->SubmitEvery(absl::Hours(1), null), kInvalidArgument,
               "null");
  for (const auto period : {absl::ZeroDuration(), absl::Seconds(-1)}) {
    EXPECT_ERROR(pool->SubmitEvery(period, [] {}), kInvalidArgument, "period");
  }
}

TEST(Timer, AStopOrTheOwnersEndRacesItsFallingDue) {
  auto pool = Pool(2);
  for (int round = 0; round < Scaled(10'000); ++round) {
    Tally tally;
    auto future =
        Must(pool->SubmitAfter(absl::Microseconds(round % 60), tally.Work()));
    for (const int factor : {1, 7, 13}) Dawdle(round * factor);
    if (round % 10 == 0) {
      pool = Pool(2);
      EXPECT_EQ(tally.ends, 1);
    } else {
      future.RequestStop();
    }
    tally.Check(future.Get());
  }
}

TEST(Timer, AMillionAreCancelledInAnyOrderAndFreedAtOnce) {
  const auto pool = Pool(1);
  const auto capture = std::make_shared<int>();
  const int count = Scaled(1'000'000);
  const int64_t before = LiveAllocations();
  std::mt19937 random(1);
  std::vector<Future<>> futures(count);
  for (Future<>& future : futures) {
    future = Must(pool->SubmitAfter(absl::Minutes(60 + random() % 100'000),
                                    [capture] {}));
  }
  std::ranges::shuffle(futures, random);
  for (int left = count; left > 0; --left) {
    futures.back().RequestStop();
    futures.pop_back();
    ASSERT_EQ(capture.use_count(), left);
  }
  // Up to 16 MiB of blocks are kept for later tasks.
  EXPECT_LE(LiveAllocations() - before, 50'000);
}

TEST(Timer, WithNoneDueTheProcessDoesNotWakeAndWithNoneAtAllItHasNoThread) {
  const auto pool = Pool(2);
  auto future = Must(pool->SubmitEvery(absl::Hours(1), [] {}));
  absl::SleepFor(absl::Milliseconds(200));
  const int64_t before = ProcessSleeps();
  absl::SleepFor(absl::Milliseconds(500));
  EXPECT_LE(ProcessSleeps() - before, IsSanitized() || IsEmulated() ? 15 : 2);
  const int64_t threads = MeasureUsage().threads;
  future.RequestStop();
  EXPECT_TRUE(Eventually([] { return ListThreads().size() <= 3; }));
  EXPECT_LE(MeasureUsage().threads, threads);
}

TEST(Periodic, KeepsItsRateSkipsWhatItMissedAndNeverOverlaps) {
  const auto pool = Pool(4);
  const auto bound = request.Bind(1);
  const absl::Duration period = absl::Milliseconds(20);
  std::vector<absl::Duration> starts;
  std::vector<absl::Duration> ends;
  const Stopwatch watch;
  auto future = Must(pool->SubmitEvery(period, [&, ticks = 0]() mutable {
    EXPECT_EQ(*request.Get(), 1);
    starts.push_back(watch.elapsed());
    absl::SleepFor(ticks == 2 ? 3.5 * period : period / 2);
    ends.push_back(watch.elapsed());
    return ++ticks < 12 ? absl::OkStatus() : absl::CancelledError();
  }));
  const absl::Duration slack = watch.elapsed();
  EXPECT_CODE(future.Get(), kCancelled);
  ASSERT_EQ(starts.size(), 12U);
  EXPECT_GE(starts[0], period);
  // Each starts after a multiple of the period that the one before did not
  // reach.
  int on_the_beat = 0;
  for (size_t i = 1; i < starts.size(); ++i) {
    EXPECT_GT(starts[i] / period, (ends[i - 1] - slack) / period) << i;
    if (starts[i] - ends[i - 1] < period) ++on_the_beat;
  }
  EXPECT_GT(on_the_beat, 0);  // Never, if the period began at a call's end.
}

TEST(Periodic, AFailureEndsItAndIsLoggedAtOnce) {
  const CapturedLog log;
  RunLoop loop;
  ASSERT_OK(loop.Start());
  auto future = Must(loop.PostEvery(
      absl::Milliseconds(1), [] { return absl::DataLossError("tick"); }));
  ASSERT_TRUE(future.WaitFor(absl::Seconds(60)));
  EXPECT_TRUE(log.Has("timer_test.cc"));
  EXPECT_CODE(future.Get(), kDataLoss);
#ifdef ABSL_HAVE_EXCEPTIONS
  auto thrower = Must(loop.PostEvery(absl::Milliseconds(1),
                                     [] { throw std::range_error("x"); }));
  EXPECT_THROW(thrower.Get().IgnoreError(), std::range_error);
#endif
}

TEST(Periodic, AStopDoesNotWaitForATickButGetDoes) {
  for (const bool destroys_pool : {false, true}) {
    auto pool = Pool(2);
    absl::Notification has_started;
    absl::Notification may_end;
    bool has_ended = false;
    auto future = Must(
        pool->SubmitEvery(absl::Milliseconds(1), [&](std::stop_token stop) {
          has_started.Notify();
          AwaitStop(stop);
          if (!destroys_pool) may_end.WaitForNotification();
          has_ended = true;
        }));
    has_started.WaitForNotification();
    if (destroys_pool) pool = nullptr;
    future.RequestStop();
    may_end.Notify();
    EXPECT_CODE(future.Get(), kCancelled);
    EXPECT_TRUE(has_ended);
  }
}

TEST(Periodic, CanBeStoppedAndCollectedOnItsOwnLoop) {
  RunLoop loop;
  auto future = Must(loop.PostEvery(absl::Microseconds(1), [] {}));
  ASSERT_OK(loop.Post([&] {
    EXPECT_ERROR(future.Get(), kFailedPrecondition, "own loop");
    future.RequestStop();
    EXPECT_CODE(future.Get(), kCancelled);
    loop.Stop();
  }));
  EXPECT_OK(loop.Run());
}

TEST(Periodic, AStopRacesItsTicks) {
  const auto pool = Pool(2);
  for (int round = 0; round < Scaled(5000); ++round) {
    Tally tally;
    auto future = Must(pool->SubmitEvery(absl::Microseconds(1), tally.Work()));
    for (const int factor : {1, 7, 13}) Dawdle(round * factor);
    future.RequestStop();
    ASSERT_EQ(future.Get().code(), absl::StatusCode::kCancelled);
    ASSERT_EQ(tally.ends, 1);
  }
}

}  // namespace
}  // namespace weft::test
