// TaskGroup, and the options that it shares with ThreadGroup.

#include "weft/task_group.h"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/blocking_counter.h"
#include "weft/context.h"
#include "weft/test/allocations.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"
#include "weft/thread_group.h"

namespace weft::test {
namespace {

// NOLINTNEXTLINE(misc-no-recursion)
int Fibonacci(ThreadPool& pool, int n) {
  if (n < 2) return n;
  int first = 0;
  TaskGroup group(pool);
  EXPECT_OK(group.Schedule([&] { first = Fibonacci(pool, n - 1); }));
  const int second = Fibonacci(pool, n - 2);
  EXPECT_OK(group.Join());
  return first + second;
}

TEST(TaskGroup, RunsTasksAndThoseThatTheyAddInTheirContexts) {
  static constinit const ContextLocal<int> depth;
  const auto pool = Pool(3);
  std::atomic<int> leaves = 0;
  TaskGroup group(*pool);
  const std::function<void()> branch = [&] {
    if (*depth.Get() == 0) return static_cast<void>(++leaves);
    const auto bound = depth.Bind(*depth.Get() - 1);
    for (int i = 0; i < 2; ++i) EXPECT_OK(group.Schedule(branch));
  };
  const auto bound = depth.Bind(10);
  for (int round = 1; round <= 3; ++round) {
    EXPECT_OK(group.Schedule(branch));
    EXPECT_OK(group.Join());
    EXPECT_EQ(leaves, 1024 * round);
  }
}

TEST(TaskGroup, NestsOnAnyNumberOfWorkers) {
  for (const int threads : {1, 2, 8}) {
    const auto pool = Pool(threads);
    EXPECT_EQ(Must(Must(pool->Submit(Fibonacci, std::ref(*pool), 16)).Get()),
              987);
  }
}

TEST(TaskGroup, DeepNestingNeverOverflows) {
  const auto pool = Must(ThreadPool::Create(
      {.threads = 1, .thread_options = {.stack_size = 256 << 10}}));
  const std::function<absl::Status(int)> nest = [&](int depth) {
    TaskGroup group(*pool);
    if (depth > 0) {
      EXPECT_OK(group.Schedule(nest, depth - 1));
    }
    return group.Join();
  };
  EXPECT_OK(nest(2000));
}

TEST(TaskGroup, JoinRunsOnlyItsOwnTasksEvenIfTheyComeLater) {
  const auto pool = Pool(2);
  absl::Notification has_started;
  absl::Notification late_has_run;
  std::atomic<bool> has_other_run = false;
  TaskGroup group(*pool);
  EXPECT_OK(group.Schedule([&] {
    has_started.Notify();
    absl::SleepFor(absl::Milliseconds(30));
    EXPECT_OK(pool->Schedule([&] { has_other_run = true; }));
    EXPECT_OK(group.Schedule([&] { late_has_run.Notify(); }));
    late_has_run.WaitForNotification();
    EXPECT_FALSE(has_other_run);
  }));
  auto joiner = Must(pool->Submit([&] {
    has_started.WaitForNotification();
    return group.Join();
  }));
  EXPECT_OK(joiner.Get());
  pool->Wait();
}

TEST(TaskGroup, TheFirstFailureStopsTheRestAndThenItIsAsNew) {
  const CapturedLog log;
  const auto pool = Pool(2);
  absl::Notification has_started;
  Tally dropped;
  TaskGroup group(*pool);
  EXPECT_OK(group.Schedule([&](std::stop_token stop) {
    has_started.Notify();
    AwaitStop(stop);
    EXPECT_OK(group.Schedule(dropped.Work()));
    return absl::InternalError("second");
  }));
  has_started.WaitForNotification();
  EXPECT_OK(group.Schedule([] { return absl::NotFoundError("first"); }));
  EXPECT_CODE(group.Join(), kNotFound);
  dropped.Check(absl::CancelledError());
  EXPECT_TRUE(log.Has("second"));
  EXPECT_OK(group.Schedule([] { return SleepFor(absl::ZeroDuration()); }));
  EXPECT_OK(group.Join());
#ifdef ABSL_HAVE_EXCEPTIONS
  EXPECT_OK(group.Schedule([] { throw std::range_error("x"); }));
  EXPECT_THROW(group.Join().IgnoreError(), std::range_error);
#endif
}

TEST(TaskGroup, ATaskCannotJoinItsGroupButMayDestroyIt) {
  const auto pool = Pool(2);
  absl::Notification is_scheduled;
  absl::Notification is_over;
  auto group = std::make_unique<TaskGroup>(*pool);
  EXPECT_OK(group->Schedule(SleepUntilStopped));
  EXPECT_OK(group->Schedule([&] {
    is_scheduled.WaitForNotification();
    EXPECT_ERROR(group->Join(), kFailedPrecondition, "own group");
    EXPECT_ERROR(Must(pool->Submit([&] { return group->Join(); })).Get(),
                 kFailedPrecondition, "own group");
    group = nullptr;
    EXPECT_TRUE(CurrentStopToken().stop_requested());
    is_over.Notify();
  }));
  is_scheduled.Notify();
  is_over.WaitForNotification();
  pool->Wait();
}

TEST(TaskGroup, ItsDestructorSaysSoIfItIsWhatDropsTasks) {
  const auto pool = Pool(1);
  const Occupied occupied(*pool);
  for (const bool is_stopped_first : {true, false}) {
    const CapturedLog log;
    Tally tally;
    {
      TaskGroup group(*pool);
      EXPECT_OK(group.Schedule(tally.Work()));
      EXPECT_FALSE(group.WaitFor(absl::Milliseconds(1)));
      if (is_stopped_first) group.RequestStop();
    }
    tally.Check(absl::CancelledError());
    EXPECT_EQ(log.Has("call Join"), !is_stopped_first);
  }
}

TEST(TaskGroup, ThePoolsRefusalIsReturnedAndItsStopIsSeen) {
  auto pool = Pool(1, /*max_queued=*/1);
  TaskGroup group(*pool);
  {
    const Occupied occupied(*pool);
    EXPECT_OK(group.Schedule(SleepUntilStopped));
    EXPECT_CODE(group.Schedule(absl::ZeroDuration(), [] {}),
                kResourceExhausted);
  }
  pool->RequestStop();
  EXPECT_ERROR(TaskGroup(*pool).Schedule([] {}), kFailedPrecondition,
               "stopped");
  pool = nullptr;
  EXPECT_CODE(group.Join(), kCancelled);
}

TEST(TaskGroup, StoppingARequestStopsEverythingUnderIt) {
  const auto pool = Pool(8);
  absl::BlockingCounter to_start(4);
  const std::function<absl::Status(int)> fan_out = [&](int depth) {
    if (depth == 0) {
      to_start.DecrementCount();
      return SleepUntilStopped();
    }
    TaskGroup group(*pool);
    for (int i = 0; i < 2; ++i) EXPECT_OK(group.Schedule(fan_out, depth - 1));
    return group.Join();
  };
  auto request = Must(pool->Submit(fan_out, 2));
  to_start.Wait();
  request.RequestStop();
  EXPECT_CODE(request.Get(), kCancelled);
}

TEST(TaskGroup, FollowsItsCreatorOnlyWhileThatLasts) {
  const auto pool = Pool(1);
  std::unique_ptr<TaskGroup> groups[3];
  const auto make = [&](int i) {
    groups[i] = std::make_unique<TaskGroup>(*pool);
  };
  {
    auto thread = Must(Spawn(make, 0));
    EXPECT_TRUE(thread.WaitFor(absl::InfiniteDuration()));
    const auto other = Pool(1);
    TaskGroup outer(*other);
    EXPECT_OK(outer.Schedule(make, 1));
    EXPECT_OK(other->Schedule(make, 2));
    other->Wait();
    outer.RequestStop();
    other->RequestStop();
  }
  for (const auto& group : groups) {
    EXPECT_OK(group->Schedule([] { return SleepFor(absl::ZeroDuration()); }));
    EXPECT_OK(group->Join());
  }
}

TEST(TaskGroup, AStopRacesItsTasks) {
  const auto pool = Pool(2);
  for (int round = 0; round < Scaled(10'000); ++round) {
    Tally tallies[4];
    TaskGroup group(*pool);
    for (Tally& tally : tallies) EXPECT_OK(group.Schedule(tally.Work()));
    Dawdle(round);
    group.RequestStop();
    const absl::Status status = group.Join();
    int runs = 0;
    for (const Tally& tally : tallies) {
      ASSERT_EQ(tally.ends, 1);
      runs += tally.runs;
    }
    ASSERT_EQ(status, runs == 4 ? absl::OkStatus() : absl::CancelledError());
  }
}

TEST(TaskGroup, TasksThatHaveEndedDoNotPileUp) {
  const auto pool = Pool(2, /*max_queued=*/50);
  TaskGroup group(*pool);
  const int64_t before = LiveAllocations();
  for (int i = 0; i < 20'000; ++i) ASSERT_OK(group.Schedule([] {}));
  pool->Wait();
  EXPECT_LT(LiveAllocations() - before, 3000);
}

// Options ---------------------------------------------------------------------

TEST(GroupOptions, ATimeoutIsOnTimeWhileEveryWorkerIsBusy) {
  const auto pool = Pool(2);
  const Occupied occupied(*pool);
  Tally tally;
  TaskGroup group(*pool, {.timeout = absl::Milliseconds(20)});
  EXPECT_OK(group.Schedule(tally.Work()));
  EXPECT_ERROR(group.Join(), kDeadlineExceeded, "20ms");
  tally.Check(absl::CancelledError());
}

TEST(GroupOptions, ATimeoutEndsAWaitForRoom) {
  const auto pool = Pool(1, /*max_queued=*/1);
  const Occupied occupied(*pool);
  EXPECT_OK(pool->Schedule([] {}));
  Tally tally;
  TaskGroup group(*pool, {.timeout = absl::Milliseconds(20)});
  EXPECT_OK(group.Schedule(tally.Work()));
  EXPECT_CODE(group.Join(), kDeadlineExceeded);
  tally.Check(absl::CancelledError());
}

template <typename Group, typename F>
absl::Status AddAndJoin(Group& group, F f) {
  if constexpr (std::is_same_v<Group, TaskGroup>) {
    EXPECT_OK(group.Schedule(f));
  } else {
    EXPECT_OK(group.Spawn(f));
  }
  return group.Join();
}

template <typename F>
void WithEachGroup(const std::function<GroupOptions()>& options, F test) {
  const auto pool = Pool(1);
  TaskGroup tasks(*pool, options());
  test(tasks);
  ThreadGroup threads(options());
  test(threads);
}

TEST(GroupOptions, ATimeoutStopsWhatIsRunningAndOutlastsJoin) {
  for (const int milliseconds : {-1, 0, 10}) {
    WithEachGroup(
        [=] {
          return GroupOptions{.timeout = absl::Milliseconds(milliseconds)};
        },
        [](auto& group) {
          const auto gives_up = [] { SleepUntilStopped().IgnoreError(); };
          EXPECT_CODE(AddAndJoin(group, gives_up), kDeadlineExceeded);
          EXPECT_OK(group.Join());
          EXPECT_CODE(AddAndJoin(group, SleepUntilStopped), kDeadlineExceeded);
        });
  }
}

TEST(EachGroup, SaysThatItHasStopped) {
  WithEachGroup([] { return GroupOptions{}; },
                [](auto& group) {
                  EXPECT_FALSE(group.stop_requested());
                  EXPECT_CODE(AddAndJoin(group,
                                         [&] {
                                           group.RequestStop();
                                           return group.stop_requested()
                                                      ? absl::NotFoundError("")
                                                      : absl::OkStatus();
                                         }),
                              kNotFound);
                  EXPECT_FALSE(group.stop_requested());
                });
  WithEachGroup(
      [] { return GroupOptions{.timeout = absl::Milliseconds(1)}; },
      [](auto& group) {
        EXPECT_TRUE(Eventually([&] { return group.stop_requested(); }));
      });
}

TEST(EachGroup, LogsAnUncollectedFailureWithItsPlace) {
  const CapturedLog log;
  const auto pool = Pool(1);
  const auto fail = [] { return absl::DataLossError(""); };
  const int line = __LINE__ + 4;
  {
    TaskGroup tasks(*pool);
    ThreadGroup threads;
    EXPECT_OK(tasks.Schedule(fail));
    EXPECT_OK(threads.Spawn(fail));
    EXPECT_TRUE(tasks.WaitFor(absl::InfiniteDuration()));
  }
  EXPECT_TRUE(log.Has(absl::StrCat("task_group_test.cc:", line, " failed")));
  EXPECT_TRUE(
      log.Has(absl::StrCat("task_group_test.cc:", line + 1, " failed")));
}

TEST(GroupOptions, ATimeoutThatIsNotReachedChangesNothingAndIsFreed) {
  WithEachGroup([] { return GroupOptions{.timeout = absl::Hours(1)}; },
                [](auto& group) { EXPECT_OK(AddAndJoin(group, [] {})); });
  EXPECT_TRUE(Eventually([] { return ListThreads().size() <= 1; }));
}

TEST(GroupOptions, ATokenStopsIt) {
  std::stop_source source;
  WithEachGroup(
      [&] {
        source = {};
        return GroupOptions{.stop = source.get_token()};
      },
      [&](auto& group) {
        EXPECT_CODE(AddAndJoin(group,
                               [&] {
                                 source.request_stop();
                                 return SleepUntilStopped();
                               }),
                    kCancelled);
      });
}

TEST(GroupOptions, OnlyATaskGroupWithNoTokenFollowsItsCreator) {
  const auto pool = Pool(1);
  EXPECT_OK(Must(Spawn([&] {
              TaskGroup follows(*pool);
              TaskGroup apart(*pool, {.stop = std::stop_token()});
              ThreadGroup threads;
              ThreadGroup told({.stop = CurrentStopToken()});
              CurrentThread().RequestStop();
              const auto check = [] { return SleepFor(absl::ZeroDuration()); };
              EXPECT_CODE(AddAndJoin(follows, check), kCancelled);
              EXPECT_OK(AddAndJoin(apart, check));
              EXPECT_OK(AddAndJoin(threads, check));
              EXPECT_CODE(AddAndJoin(told, check), kCancelled);
            })).Join());
}

}  // namespace
}  // namespace weft::test
