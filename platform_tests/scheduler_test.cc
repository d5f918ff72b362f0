// The pool under programs that would starve it, overflow it or fill its memory.

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <random>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/synchronization/blocking_counter.h"
#include "weft/context.h"
#include "weft/run_loop.h"
#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

std::unique_ptr<ThreadPool> Pool(int threads, size_t max_queued = 0) {
  return Must(
      ThreadPool::Create({.threads = threads, .max_queued = max_queued}));
}

// Fairness. These count the turns that other work gets, and read no clock. ----

TEST(Fairness, JobsThatResubmitThemselvesShareThePool) {
  const auto pool = Pool(2);
  std::array<std::atomic<int>, 8> slices = {};
  std::atomic<int> total = 0;
  const std::function<void(int)> job = [&](int number) {
    absl::SleepFor(absl::Milliseconds(2));
    ++slices[number];
    if (++total < 320) {
      EXPECT_OK(pool->Schedule(job, number));
    }
  };
  EXPECT_OK(pool->Schedule([&] {
    for (int number = 0; number < 8; ++number)
      EXPECT_OK(pool->Schedule(job, number));
  }));
  ASSERT_TRUE(Eventually([&] { return total > 10; }));
  // If shares were counted in turns and not in time, each would wait for a
  // slice.
  std::atomic<int> outside = 0;
  int total_at_last = 0;
  for (int i = 0; i < 500; ++i) {
    EXPECT_OK(pool->Schedule([&] {
      if (++outside == 500) total_at_last = total;
    }));
  }
  const int total_when_queued = total;
  pool->Wait();
  EXPECT_LT(total_at_last - total_when_queued, 100);
  for (const std::atomic<int>& count : slices) EXPECT_GE(count, 10);
}

TEST(Fairness, LongTasksAfterManyShortOnesDoNotHideTheTime) {
  const auto pool = Pool(1);
  int long_ones = 0;
  bool has_run = false;
  absl::Notification is_slow;
  const std::function<void(int)> job = [&](int left) {
    if (left <= 0) {
      if (++long_ones == 1) is_slow.Notify();
      absl::SleepFor(absl::Milliseconds(20));
    }
    if (!has_run) {
      EXPECT_OK(pool->Schedule(job, left - 1));
    }
  };
  EXPECT_OK(pool->Schedule(job, 1040));
  is_slow.WaitForNotification();
  EXPECT_OK(Must(pool->Submit([&] { has_run = true; })).Get());
  pool->Wait();
  EXPECT_LT(long_ones, 15);
}

TEST(Fairness, ALongLivedTasksChildRunsDespiteABacklog) {
  const auto pool = Pool(3, 100);
  absl::Notification has_backlog;
  auto parent = Must(pool->Submit([&] {
    has_backlog.WaitForNotification();
    return Must(pool->Submit([] {})).WaitFor(absl::Seconds(30));
  }));
  for (int i = 0; !parent.WaitFor(absl::ZeroDuration()); ++i) {
    EXPECT_OK(pool->Schedule(absl::SleepFor, absl::Milliseconds(1)));
    if (i == 150) has_backlog.Notify();
  }
  EXPECT_TRUE(Must(parent.Get()));
}

TEST(Fairness, AnAcceptLoopDoesNotOutrunItsHandlers) {
  const auto pool = Pool(1);
  size_t most_queued = 0;
  const std::function<void(int)> accept = [&](int left) {
    most_queued = std::max(most_queued, pool->queued());
    EXPECT_OK(pool->Schedule([] {
      const absl::Time end = absl::Now() + absl::Microseconds(20);
      while (absl::Now() < end) {
      }
    }));
    if (left > 0) {
      EXPECT_OK(pool->Schedule(accept, left - 1));
    }
  };
  EXPECT_OK(pool->Schedule(accept, 10'000));
  pool->Wait();
  EXPECT_LT(most_queued, 1000U);
}

TEST(Fairness, RecursionStaysDepthFirst) {
  const auto pool = Pool(1);
  const int depth = Scaled(100) == 100 ? 19 : 16;
  size_t most_queued = 0;
  const std::function<void(int)> grow = [&](int left) {
    most_queued = std::max(most_queued, pool->queued());
    for (int i = 0; i < 2 && left > 0; ++i)
      ABSL_CHECK_OK(pool->Schedule(std::cref(grow), left - 1));
  };
  EXPECT_OK(pool->Schedule(grow, depth));
  pool->Wait();
  EXPECT_LT(most_queued,
            (size_t{1} << depth) / 8);  // Breadth first has them all.
}

TEST(Fairness, ABlockedWorkersTreesAreSearchedDepthFirstToo) {
  const auto pool = Pool(2);
  constexpr int kTrees = 2000;
  std::atomic<bool> is_over = false;
  int roots = 0;
  int children = 0;
  int longest_run = 0;  // Of roots, with no child between them.
  absl::Notification is_busy;
  absl::Notification is_planted;
  absl::Notification has_all;
  const std::function<void()> keep_busy = [&] {
    if (!is_over) ABSL_CHECK_OK(pool->Schedule(std::cref(keep_busy)));
  };
  const auto child = [&] {
    roots = 0;
    if (++children == 2 * kTrees) has_all.Notify();
  };
  const auto root = [&] {
    longest_run = std::max(longest_run, ++roots);
    for (int i = 0; i < 2; ++i) ABSL_CHECK_OK(pool->Schedule(child));
  };
  EXPECT_OK(pool->Schedule([&] {
    is_busy.Notify();
    is_planted.WaitForNotification();
    absl::SleepFor(absl::Milliseconds(5));  // The other now counts as stuck.
    keep_busy();
  }));
  is_busy.WaitForNotification();
  EXPECT_OK(pool->Schedule([&] {
    for (int i = 0; i < kTrees; ++i) ABSL_CHECK_OK(pool->Schedule(root));
    is_planted.Notify();
    has_all.WaitForNotification();
    is_over = true;
  }));
  pool->Wait();
  EXPECT_LT(longest_run, 10);
}

TEST(Fairness, SlowContextValuesDoNotUseUpATurn) {
  static constinit const ContextLocal<std::shared_ptr<void>> held;
  const auto pool = Pool(1);
  int slow_ones = 0;
  int slow_ones_before = -1;
  absl::Notification is_queued;
  const std::function<void()> keep_busy = [&] {
    if (slow_ones_before < 0)
      ABSL_CHECK_OK(pool->Schedule(std::cref(keep_busy)));
  };
  EXPECT_OK(pool->Schedule([&] {
    is_queued.WaitForNotification();
    EXPECT_OK(pool->Schedule([&] { slow_ones_before = slow_ones; }));
    keep_busy();
  }));
  for (int i = 0; i < 40; ++i) {
    const auto binding = held.Bind(
        WhenDestroyed([] { absl::SleepFor(absl::Milliseconds(10)); }));
    EXPECT_OK(pool->Schedule([&] {
      ++slow_ones;
      absl::SleepFor(absl::Milliseconds(10));
    }));
  }
  is_queued.Notify();
  pool->Wait();
  EXPECT_LT(slow_ones_before, 20);
}

TEST(Fairness, ASlowContextValueHoldsBackNoOtherTask) {
  static constinit const ContextLocal<std::shared_ptr<void>> held;
  const auto pool = Pool(2);
  absl::Notification is_queued;
  absl::Notification is_ending;
  absl::Notification has_run;
  EXPECT_OK(pool->Schedule([&] { is_ending.WaitForNotification(); }));
  {
    const auto bound = held.Bind(WhenDestroyed([&] {
      is_ending.Notify();
      EXPECT_TRUE(has_run.WaitForNotificationWithTimeout(absl::Seconds(30)));
    }));
    EXPECT_OK(pool->Schedule([&] { is_queued.WaitForNotification(); }));
  }
  EXPECT_OK(pool->Schedule([&] { has_run.Notify(); }));
  is_queued.Notify();
  pool->Wait();
}

TEST(Waking, ABurstReachesEveryWorker) {
  const auto pool = Pool(64);
  for (const bool is_nested : {false, true, false}) {
    absl::BlockingCounter to_start(64);
    absl::Notification may_end;
    const auto task = [&] {
      to_start.DecrementCount();
      may_end.WaitForNotification();
    };
    const auto add = [&] {
      for (int i = 0; i < 64; ++i) EXPECT_OK(pool->Schedule(task));
    };
    is_nested ? pool->Schedule(add).IgnoreError() : add();
    to_start.Wait();
    may_end.Notify();
    pool->Wait();
  }
}

// Stacks ----------------------------------------------------------------------

// Returns the last of `steps` tasks that each wait for the one before.
template <typename F>
Future<int> Chain(ThreadPool& pool, int steps, F first) {
  Future<int> last = Must(pool.Submit(first));
  for (int i = 1; i < steps; ++i) {
    last = Must(
        pool.Submit([](Future<int> before) { return Must(before.Get()) + 1; },
                    std::move(last)));
  }
  return last;
}

TEST(Stack, AChainOfFuturesGoesOnOnStandIns) {
  std::atomic<int> starts = 0;
  std::atomic<int> exits = 0;
  const auto pool = Must(
      ThreadPool::Create({.threads = 1,
                          .thread_options = {.name = "deep",
                                             .stack_size = 1 << 20,
                                             .on_start = [&] { ++starts; },
                                             .on_exit = [&] { ++exits; }}}));
  const auto first = [&] {
    EXPECT_EQ(pool->CurrentWorker(), 0);
    EXPECT_EQ(OsThreadName(), "deep-0");
    UseStack(400 << 10);
    return Must(Must(pool->Submit([] { return 1; })).Get());
  };
  auto outer =
      Must(pool->Submit([&] { return Chain(*pool, 10'000, first).Get(); }));
  EXPECT_EQ(Must(outer.Get()), 10'000);
  EXPECT_GT(starts, 1);
  EXPECT_EQ(exits, starts - 1);
}

// Calls `f` with more than half of the caller's stack in use.
void WithLittleStack(const std::function<void()>& f) {
  const size_t bytes = CurrentThread().stack_size() * 5 / 8;
  [[maybe_unused]] void* volatile frame = __builtin_alloca(bytes);
  f();
}

TEST(Stack, GetFailsAndLosesNothingIfNoStandInCanStart) {
  std::atomic<bool> may_start = true;
  const auto on_start = [&] {
    return may_start ? absl::OkStatus() : absl::UnavailableError("not now");
  };
  const auto pool = Must(ThreadPool::Create(
      {.threads = 1,
       .thread_options = {.stack_size = 1 << 20, .on_start = on_start}}));
  may_start = false;
  EXPECT_OK(pool->Schedule([&] {
    auto future = Must(pool->Submit([] { return 7; }));
    WithLittleStack([&] {
      EXPECT_FALSE(future.WaitFor(absl::InfiniteDuration()));
      EXPECT_ERROR(future.Get(), kResourceExhausted, "not now");
    });
    EXPECT_EQ(Must(future.Get()), 7);
  }));
  pool->Wait();
}

TEST(Stack, ATaskThatEndsItsStandInIsAborted) {
  const auto pool = Must(ThreadPool::Create(
      {.threads = 1, .thread_options = {.stack_size = 1 << 20}}));
  EXPECT_OK(pool->Schedule([&] {
    WithLittleStack([&] {
      EXPECT_ERROR(Must(pool->Submit(ExitCalls().front().exit)).Get(), kAborted,
                   "without returning");
    });
  }));
  pool->Wait();
}

TEST(Inline, ATaskThatAsksForItsOwnResultRunsOnceAndGetsAnError) {
  const auto pool = Pool(1);
  int runs = 0;
  Future<> future;
  EXPECT_OK(pool->Schedule([&] {
    future = Must(pool->Submit([&] {
      ++runs;
      EXPECT_ERROR(future.Get(), kFailedPrecondition, "itself");
    }));
    EXPECT_TRUE(future.WaitFor(absl::InfiniteDuration()));
    EXPECT_OK(future.Get());
  }));
  pool->Wait();
  EXPECT_EQ(runs, 1);
}

// Memory ----------------------------------------------------------------------

// Keeps a window of futures from `next`, and collects them in a random order.
void ExpectFlatMemory(int count, const std::function<Future<>()>& next) {
  std::minstd_rand random(1);
  std::array<Future<>, 16> window;
  for (Future<>& future : window) future = next();
  const int64_t blocks = LiveAllocations();
  const int64_t bytes = MeasureUsage().heap_bytes;
  for (int i = 0; i < count; ++i) {
    Future<>& future = window[random() % window.size()];
    ABSL_CHECK_OK(future.Get());
    future = next();
  }
  EXPECT_LT(LiveAllocations(), blocks + 1000);
  EXPECT_LT(MeasureUsage().heap_bytes, bytes + (1 << 20));
}

TEST(Memory, FollowsTheLiveTasksInAnyOrderOfCollection) {
  const auto pool = Pool(1);
  EXPECT_OK(pool->Schedule([&] {
    EXPECT_OK(pool->Schedule([] {}));  // Stays at the front.
    ExpectFlatMemory(Scaled(200'000),
                     [&] { return Must(pool->Submit([] {})); });
  }));
  pool->Wait();
}

TEST(Memory, DoesSoForTasksFromOutsideWhichThenTakeNoRoom) {
  const auto pool = Pool(1, 100);
  RunLoop outside;
  ASSERT_OK(outside.Start());
  EXPECT_OK(pool->Schedule([&] {
    EXPECT_OK(outside.Send(
        [&] { return pool->Schedule([] {}); }));  // Stays at the front.
    ExpectFlatMemory(Scaled(100'000), [&] {
      Future<> future;
      ABSL_CHECK_OK(outside.Send([&] { future = Must(pool->Submit([] {})); }));
      return future;
    });
  }));
  pool->Wait();
}

TEST(Memory, AnIdlePoolGivesABurstsBack) {
  const auto pool = Pool(1);
  const auto flood = [&] {
    for (int i = 0; i < Scaled(500'000); ++i)
      ABSL_CHECK_OK(pool->Schedule([] {}));
  };
  const int64_t blocks = LiveAllocations();
  const int64_t bytes = MeasureUsage().heap_bytes;
  absl::Notification is_flooded;
  EXPECT_OK(pool->Schedule([&] {
    flood();
    is_flooded.WaitForNotification();
  }));
  flood();
  is_flooded.Notify();
  pool->Wait();
  EXPECT_TRUE(Eventually([&] {
    return LiveAllocations() < blocks + 1000 &&
           MeasureUsage().heap_bytes < bytes + (2 << 20);
  }));
}

// A clean thread --------------------------------------------------------------

bool RoundsUp() {
  volatile double one = 1;
  volatile double tiny = 1e-30;
  return one + tiny > 1;
}

bool FlushesToZero() {
  volatile double smallest = std::numeric_limits<double>::min();
  volatile double half = smallest / 2;
  return half == 0;
}

void DirtyFloatMode() {
  std::fesetround(FE_UPWARD);
  OsFlushToZero();
  EXPECT_TRUE(RoundsUp() && FlushesToZero());
}

bool HasDefaultFloatMode() {
  return std::fegetround() == FE_TONEAREST && !RoundsUp() && !FlushesToZero();
}

TEST(FloatMode, ATasksChangeReachesNoOtherTask) {
  const auto pool = Pool(1);
  EXPECT_OK(pool->Schedule(DirtyFloatMode));
  EXPECT_OK(pool->Schedule([&] {
    EXPECT_TRUE(HasDefaultFloatMode());
    EXPECT_OK(Must(pool->Submit(OsFlushToZero)).Get());
    EXPECT_TRUE(HasDefaultFloatMode());
    DirtyFloatMode();
    EXPECT_TRUE(Must(Must(pool->Submit(HasDefaultFloatMode)).Get()));
    EXPECT_TRUE(RoundsUp() && FlushesToZero());
  }));
  pool->Wait();
}

TEST(FloatMode, IsThePoolsCreatorsAndNotTheSubmitters) {
  const auto pool = Must(Must(Spawn([] {
                           DirtyFloatMode();
                           return Pool(1);
                         })).Join());
  EXPECT_OK(pool->Schedule([] { std::fesetround(FE_TONEAREST); }));
  EXPECT_TRUE(Must(
      Must(pool->Submit([] { return RoundsUp() && FlushesToZero(); })).Get()));
}

TEST(Stop, AWorkersThreadRefRefusesIt) {
  const auto pool = Pool(1);
  const ThreadRef worker = Must(Must(pool->Submit(CurrentThread)).Get());
  EXPECT_FALSE(worker.RequestStop());
  EXPECT_EQ(worker.state(), ThreadRef::State::kRunning);
  EXPECT_FALSE(Must(Must(pool->Submit([](std::stop_token stop) {
                      return stop.stop_requested();
                    })).Get()));
}

TEST(Limit, CountsWhatTasksSubmitAndWakesAProducerWhenThatStarts) {
  const auto pool = Pool(1, 2);
  absl::Notification is_full;
  absl::Notification may_go_on;
  absl::Notification has_added;
  EXPECT_OK(pool->Schedule([&] {
    auto first = Must(pool->Submit([] {}));
    EXPECT_OK(pool->Schedule([] {}));
    is_full.Notify();
    may_go_on.WaitForNotification();
    EXPECT_OK(first.Get());
    has_added.WaitForNotification();
  }));
  is_full.WaitForNotification();
  EXPECT_ERROR(pool->Schedule(absl::ZeroDuration(), [] {}), kResourceExhausted,
               "full");
  auto producer = Must(Spawn([&] { return pool->Schedule([] {}); }));
  EXPECT_FALSE(producer.WaitFor(absl::Milliseconds(20)));
  may_go_on.Notify();
  EXPECT_OK(producer.Join());
  has_added.Notify();
  pool->Wait();
}

TEST(Limit, HoldsForManyProducers) {
  constexpr size_t kLimit = 4;
  const auto pool = Pool(1, kLimit);
  std::vector<Thread<>> producers(16);
  for (Thread<>& producer : producers) {
    producer = Must(Spawn([&] {
      for (int i = 0; i < Scaled(2000); ++i) {
        EXPECT_OK(pool->Schedule([&] { EXPECT_LE(pool->queued(), kLimit); }));
      }
    }));
  }
  for (Thread<>& producer : producers) EXPECT_OK(producer.Join());
  pool->Wait();
}

TEST(AvailableCpus, IsTheDefaultSizeAndFollowsTheCallersAffinity) {
  EXPECT_EQ(Must(ThreadPool::Create())->size(), AvailableCpus());
  if (OsAffinity().empty()) return;
  EXPECT_LE(AvailableCpus(),
            static_cast<int>(std::thread::hardware_concurrency()));
  EXPECT_EQ(Must(Must(Spawn({.affinity = {OsAffinity().back()}}, AvailableCpus))
                     .Join()),
            1);
}

}  // namespace
}  // namespace weft::test
