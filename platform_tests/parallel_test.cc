// ParallelInvoke, ParallelFor and ParallelReduce.

#include "weft/parallel.h"

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/context.h"
#include "weft/task_group.h"
#include "weft/test/allocations.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"

namespace weft::test {
namespace {

constinit const ContextLocal<int> request;

// Holds each caller until `count` have come.
class Meeting {
 public:
  explicit Meeting(int count) : missing_(count) {}
  void Attend() {
    if (--missing_ == 0) all_are_here_.Notify();
    EXPECT_TRUE(
        all_are_here_.WaitForNotificationWithTimeout(absl::Seconds(30)));
  }

 private:
  std::atomic<int> missing_;
  absl::Notification all_are_here_;
};

// NOLINTBEGIN(misc-no-recursion)
int Fibonacci(ThreadPool& pool, int n) {
  if (n < 2) return n;
  int a = 0;
  int b = 0;
  ABSL_CHECK_OK(ParallelInvoke(
      pool, [&] { a = Fibonacci(pool, n - 1); },
      [&] { b = Fibonacci(pool, n - 2); }));
  return a + b;
}

absl::Status Nest(ThreadPool& pool, int depth, std::atomic<int>& leaves) {
  if (depth == 0) return absl::OkStatus();
  return ParallelInvoke(
      pool, [&] { return Nest(pool, depth - 1, leaves); }, [&] { ++leaves; });
}
// NOLINTEND(misc-no-recursion)

// Calls `test` from outside the pool, and then from one of its tasks.
void FromBothSides(ThreadPool& pool, const std::function<void()>& test) {
  test();
  EXPECT_OK(Must(pool.Submit(test)).Get());
}

TEST(ParallelInvoke, RecursesOnAnyNumberOfWorkers) {
  for (const int threads : {1, 2, 16}) {
    const auto pool = Pool(threads);
    FromBothSides(*pool, [&] {
      for (int i = 0; i < 5; ++i) EXPECT_EQ(Fibonacci(*pool, 21), 10946);
    });
  }
}

TEST(ParallelInvoke, NestsDeeperThanAStack) {
  for (const int threads : {1, 3}) {
    const auto pool = Must(ThreadPool::Create(
        {.threads = threads, .thread_options = {.stack_size = 1 << 20}}));
    FromBothSides(*pool, [&] {
      std::atomic<int> leaves = 0;
      const int depth = IsSanitized() ? 3000 : 30'000;
      EXPECT_OK(Nest(*pool, depth, leaves));
      EXPECT_EQ(leaves, depth);
    });
  }
}

TEST(ParallelInvoke, NestsOnAThreadWhoseStackIsMostlyUsed) {
  const auto pool = Pool(1);
  std::atomic<int> leaves = 0;
  const int depth = IsSanitized() ? 3000 : 10'000;
  EXPECT_OK(Must(Spawn({.stack_size = 2 << 20}, [&] {
              [[maybe_unused]] volatile char used[1100 << 10] = {};
              return Nest(*pool, depth, leaves);
            })).Join());
  EXPECT_EQ(leaves, depth);
}

TEST(Parallel, PartsThatBlockUntilAllHaveStarted) {
  const auto pool = Pool(6);
  for (int round = 0; round < 20; ++round) {
    FromBothSides(*pool, [&] {
      Meeting items(6);
      EXPECT_OK(ParallelFor(*pool, 0, 6, [&](int64_t) { items.Attend(); }));
      Meeting terms(6);
      const auto term = [&](int64_t) { return terms.Attend(), 1; };
      EXPECT_EQ(Must(ParallelReduce(*pool, 0, 6, 0, term, std::plus())), 6);
      // The inner jobs are private when their owner blocks.
      Meeting parts(6);
      const auto part = [&] { parts.Attend(); };
      const auto inner = [&] { return ParallelInvoke(*pool, part, part); };
      const auto middle = [&] { return ParallelInvoke(*pool, inner, part); };
      const auto outer = [&] { return ParallelInvoke(*pool, middle, part); };
      EXPECT_OK(ParallelInvoke(*pool, outer, part, part));
    });
  }
}

TEST(Parallel, AWorkerThatWaitsForAThiefTakesItsLaterParts) {
  const auto pool = Pool(2);
  Meeting first(2);
  Meeting second(2);
  const auto stolen = [&] {
    first.Attend();
    absl::SleepFor(absl::Milliseconds(20));  // So that the other is asleep.
    return ParallelFor(*pool, 0, 2, [&](int64_t) { second.Attend(); });
  };
  EXPECT_OK(Must(pool->Submit([&] {
              return ParallelInvoke(*pool, [&] { first.Attend(); }, stolen);
            })).Get());
}

// If the caller took the last part, the only worker would be waiting for it.
TEST(Parallel, AnyPartMayWaitForThePool) {
  const auto pool = Pool(1);
  Meeting both(2);
  const auto stolen = [&] {
    both.Attend();
    return ParallelInvoke(
        *pool, [] { absl::SleepFor(absl::Milliseconds(20)); },
        [&] { return Must(pool->Submit([] {})).Get(); });
  };
  EXPECT_OK(ParallelInvoke(*pool, [&] { both.Attend(); }, stolen));
}

TEST(ParallelFor, ASlowItemHidesFewOthers) {
  const auto pool = Pool(2);
  for (const int64_t slow : {0, 500, 999}) {
    std::atomic<int> others = 0;
    absl::Notification most_are_done;
    EXPECT_OK(Must(pool->Submit([&] {
                return ParallelFor(*pool, 0, 1000, [&](int64_t i) {
                  if (i == slow) most_are_done.WaitForNotification();
                  if (++others == 740) most_are_done.Notify();
                });
              })).Get());
  }
}

TEST(Parallel, TheCallerDoesItAllBesideBusyWorkersAndNothingElse) {
  const auto pool = Pool(2, /*max_queued=*/1);
  std::atomic<bool> has_other_run = false;
  {
    const Occupied occupied(*pool);
    EXPECT_OK(pool->Schedule([&] { has_other_run = true; }));
    EXPECT_OK(ParallelFor(*pool, 0, 1000, [&](int64_t) {
      EXPECT_FALSE(pool->CurrentWorker().has_value());
    }));
    EXPECT_FALSE(has_other_run);
  }
  pool->Wait();
}

TEST(Parallel, LeavesNothingInTheQueueOfABusyPool) {
  const auto loop = [](ThreadPool* pool) {
    return ParallelFor(*pool, 0, 100, [](int64_t) {});
  };
  const auto bounded = Pool(1, /*max_queued=*/1);
  const auto unbounded = Pool(1);
  const Occupied first(*bounded);
  const Occupied second(*unbounded);
  for (int i = 0; i < 20; ++i) {
    EXPECT_OK(loop(bounded.get()));
    EXPECT_OK(Must(Spawn(loop, unbounded.get())).Join());
  }
  EXPECT_OK(bounded->Schedule(absl::ZeroDuration(), [] {}));
  EXPECT_EQ(unbounded->queued(), 0U);
}

TEST(Parallel, PartsHaveTheirCallsContextAndThePoolsRounding) {
  std::fesetround(FE_UPWARD);
  const auto pool = Pool(3);
  std::fesetround(FE_TONEAREST);
  const auto bound = request.Bind(1);
  Meeting all(4);
  EXPECT_OK(ParallelFor(*pool, 0, 2, [&](int64_t i) {
    EXPECT_EQ(*request.Get(), 1);
    const auto inner = request.Bind(10 + static_cast<int>(i));
    return ParallelFor(*pool, 0, 2, [&](int64_t) {
      all.Attend();
      EXPECT_EQ(*request.Get(), 10 + i);
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
      std::fesetround(FE_DOWNWARD);
      EXPECT_OK(ParallelFor(*pool, 0, 1, [](int64_t) {
        EXPECT_EQ(std::fegetround(), FE_UPWARD);
      }));
      std::fesetround(FE_UPWARD);
      const SuppressFlow suppress;
      return ParallelInvoke(*pool, [] { EXPECT_EQ(request.Get(), nullptr); });
    });
  }));
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

TEST(Parallel, NestsAcrossPoolsAndWithOtherWaits) {
  const auto one = Pool(1);
  const auto two = Pool(2);
  std::atomic<int> count = 0;
  FromBothSides(*one, [&] {
    EXPECT_OK(ParallelFor(*one, 0, 10, [&](int64_t) {
      return ParallelFor(*two, 0, 10, [&](int64_t) {
        TaskGroup group(*two);
        EXPECT_OK(group.Schedule([] {}));
        EXPECT_OK(group.Join());
        return ParallelFor(*one, 0, 10, [&](int64_t) { ++count; });
      });
    }));
  });
  EXPECT_EQ(count, 2000);
}

TEST(Parallel, UsuallyAllocatesNothing) {
  const auto pool = Pool(1);
  const Occupied occupied(*pool);
  const auto bound = request.Bind(1);
  for (const bool is_warm : {false, true}) {
    TakeAllocationCount();
    Fibonacci(*pool, 15);
    ParallelFor(*pool, 0, 100'000, [](int64_t) {}).IgnoreError();
    EXPECT_EQ(TakeAllocationCount() == 0, is_warm);
  }
}

// Ranges ----------------------------------------------------------------------

TEST(ParallelFor, VisitsEachItemOnceInEitherForm) {
  const auto pool = Pool(3);
  for (const int64_t size : {1, 2, 3, 31, 100, 4097, 100'003}) {
    for (const int64_t begin : {int64_t{-7}, INT64_MIN, INT64_MAX - size}) {
      std::vector<char> visits(size);
      EXPECT_OK(ParallelFor(*pool, begin, begin + size,
                            [&](int64_t i) { ++visits[i - begin]; }));
      EXPECT_OK(ParallelFor(*pool, begin, begin + size,
                            [&](int64_t first, int64_t last) {
                              for (int64_t i = first; i < last; ++i)
                                ++visits[i - begin];
                            }));
      EXPECT_TRUE(visits == std::vector<char>(size, 2)) << size;
    }
  }
}

TEST(Parallel, EmptyReversedAndExtremeRangesAndEmptyCallables) {
  const auto pool = Pool(2);
  const auto never = [](int64_t) { return ADD_FAILURE(), 0; };
  for (const auto& [begin, end] :
       {std::pair<int64_t, int64_t>(5, 5), {INT64_MAX, INT64_MIN}}) {
    EXPECT_OK(ParallelFor(*pool, begin, end, [&](int64_t i) { never(i); }));
    EXPECT_EQ(Must(ParallelReduce(*pool, begin, end, 7, never, std::plus())),
              7);
  }
  EXPECT_CODE(ParallelFor(*pool, INT64_MIN, INT64_MAX,
                          [](int64_t) { return absl::NotFoundError(""); }),
              kNotFound);
  EXPECT_ERROR(ParallelFor(*pool, 0, 1, std::function<void(int64_t)>()),
               kInvalidArgument, "empty");
  EXPECT_ERROR(ParallelInvoke(
                   *pool, [] {}, std::function<void()>()),
               kInvalidArgument, "empty");
}

TEST(ParallelReduce, KeepsTheOrderAndTakesTheTypeFromTheBody) {
  const auto pool = Pool(3);
  std::string expected;
  for (int i = 0; i < 3000; ++i) absl::StrAppend(&expected, i);
  const auto digits = [](int64_t i) { return absl::StrCat(i); };
  EXPECT_EQ(Must(ParallelReduce(*pool, 0, 3000, "", digits, std::plus())),
            expected);
  const auto half = [](int64_t) { return 0.5; };
  EXPECT_EQ(Must(ParallelReduce(*pool, 0, 3, 0, half, std::plus())), 1.5);

  const auto is_even = [](int64_t i) { return i % 2 == 0; };
  EXPECT_EQ(Must(ParallelReduce(*pool, 0, 1000, 0, is_even, std::plus())), 500);
  const auto billion = [](int64_t) -> absl::StatusOr<int> {
    return 1'000'000'000;
  };
  EXPECT_EQ(
      Must(ParallelReduce(*pool, 0, 10, int64_t{0}, billion, std::plus())),
      10'000'000'000);

  using Box = std::unique_ptr<int64_t>;
  const auto box = [](int64_t first, int64_t last) -> absl::StatusOr<Box> {
    if (last > 1000) return absl::OutOfRangeError("");
    return std::make_unique<int64_t>(last - first);
  };
  const auto add = [](Box a, Box b) { return *a += *b, std::move(a); };
  const auto zero = [] { return std::make_unique<int64_t>(); };
  EXPECT_EQ(*Must(ParallelReduce(*pool, 0, 1000, zero(), box, add)), 1000);
  EXPECT_CODE(ParallelReduce(*pool, 0, 1001, zero(), box, add), kOutOfRange);
}

TEST(ParallelReduce, IsTheSameBitForBitWithAnyNumberOfWorkers) {
  std::set<float> sums;
  for (const int threads : {1, 2, 3, 40}) {
    const auto pool = Pool(threads);
    FromBothSides(*pool, [&] {
      sums.insert(Must(ParallelReduce(
          *pool, 1, 300'000, 0,
          [](int64_t i) { return 1.0F / static_cast<float>(i % 977 + 1); },
          std::plus())));
    });
  }
  EXPECT_EQ(sums.size(), 1U);
}

// Failures and stops
// ------------------------------------------------------------

TEST(Parallel, EitherHalfsFailureStopsTheOtherButNotItsCaller) {
  const auto pool = Pool(2);
  for (const int failing : {0, 1}) {
    EXPECT_OK(ParallelInvoke(*pool, [&] {
      const CapturedLog log;
      Meeting both(2);
      const auto part = [&](int number) {
        return [&, number](std::stop_token stop) {
          both.Attend();
          if (number == failing) return absl::NotFoundError("first");
          AwaitStop(stop);
          return absl::InternalError("second");
        };
      };
      EXPECT_CODE(ParallelInvoke(*pool, part(0), part(1)), kNotFound);
      EXPECT_TRUE(log.Has("parallel_test.cc"));
      EXPECT_TRUE(log.Has("second"));
      EXPECT_EQ(Fibonacci(*pool, 10), 55);
      return SleepFor(absl::ZeroDuration());
    }));
  }
}

TEST(ParallelFor, AFailureStopsEveryPartAtOnce) {
  const auto pool = Pool(3);
  const CapturedLog log;
  Meeting all(4);
  absl::Notification far_part_has_stopped;
  const auto body = [&](int64_t i) {
    all.Attend();
    if (i == 0) return absl::NotFoundError("first");
    if (i == 1) far_part_has_stopped.WaitForNotification();
    if (i != 2) return absl::OkStatus();
    SleepUntilStopped().IgnoreError();
    far_part_has_stopped.Notify();
    return absl::InternalError("second");
  };
  EXPECT_CODE(ParallelFor(*pool, 0, 4, body), kNotFound);
  EXPECT_TRUE(log.Has("second"));
}

TEST(Parallel, AFailureInTheMiddleSkipsTheRestAndIsTheResult) {
  const auto pool = Pool(3);
  for (int round = 0; round < 50; ++round) {
    std::atomic<int> calls = 0;
    std::atomic<int> running = 0;
    const auto body = [&](int64_t, int64_t) {
      ++running;
      Dawdle(round);
      const bool fails = ++calls == 100;
      --running;
      return fails ? absl::DataLossError("") : absl::OkStatus();
    };
    EXPECT_CODE(ParallelFor(*pool, 0, int64_t{1} << 50, body), kDataLoss);
    EXPECT_EQ(running, 0);
  }
}

#ifdef ABSL_HAVE_EXCEPTIONS
TEST(Parallel, AnExceptionFromAnyPartComesOutOnceAllHaveEnded) {
  const auto pool = Pool(3);
  for (int64_t thrower = 0; thrower < 4; ++thrower) {
    Meeting all(4);
    std::atomic<int> ends = 0;
    const auto body = [&](int64_t i) {
      all.Attend();
      if (i == thrower) throw std::range_error("x");
      EXPECT_CODE(SleepUntilStopped(), kCancelled);
      ++ends;
    };
    EXPECT_THROW(ParallelFor(*pool, 0, 4, body).IgnoreError(),
                 std::range_error);
    EXPECT_EQ(ends, 3);
  }
}
#endif

TEST(Parallel, FollowsTheCurrentWorksStopAndThePools) {
  for (const bool stops_pool : {false, true}) {
    const auto pool = Pool(2);
    Meeting all(4);
    std::atomic<int> arrivals = 0;
    auto thread = Must(Spawn([&] {
      return ParallelFor(*pool, 0, int64_t{1} << 50, [&](int64_t, int64_t) {
        if (++arrivals <= 3) all.Attend();
        SleepUntilStopped().IgnoreError();
      });
    }));
    all.Attend();
    stops_pool ? pool->RequestStop() : static_cast<void>(thread.RequestStop());
    EXPECT_CODE(thread.Join(), kCancelled);
  }
}

TEST(Parallel, RunsNothingAfterAStop) {
  const auto pool = Pool(2);
  const auto never = [] { ADD_FAILURE(); };
  std::stop_source source;
  source.request_stop();
  EXPECT_OK(ParallelInvoke(*pool, [&] {
    const ScopedStopToken scope(source.get_token());
    EXPECT_CODE(ParallelInvoke(*pool, never), kCancelled);
  }));
  EXPECT_OK(ParallelInvoke(*pool, [&] {
    pool->RequestStop();
    EXPECT_CODE(ParallelInvoke(*pool, never), kCancelled);
    const auto bound = request.Bind(1);
    EXPECT_CODE(ParallelInvoke(*pool, never), kCancelled);
  }));
  EXPECT_ERROR(ParallelInvoke(*pool, never, never), kFailedPrecondition,
               "stopped");
}

// The owner pops just as a thief comes, at each depth.
TEST(Parallel, EachPartRunsOnceHoweverOwnerAndThiefMeet) {
  const auto pool = Pool(2);
  for (int round = 0; round < Scaled(100'000); ++round) {
    int runs[5] = {};
    ASSERT_OK(ParallelFor(*pool, 0, 5, [&](int64_t i) {
      if (i == round % 5) Dawdle(round);
      ++runs[i];
    }));
    for (const int count : runs) ASSERT_EQ(count, 1);
  }
}

}  // namespace
}  // namespace weft::test
