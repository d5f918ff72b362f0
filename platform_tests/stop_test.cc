// The current work's token, and the waits that a stop ends.

#include "weft/stop.h"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stop_token>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "weft/base/countdown.h"
#include "weft/compat.h"
#include "weft/context.h"
#include "weft/run_loop.h"
#include "weft/stop/absl_mutex.h"
#include "weft/task_group.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"
#include "weft/thread.h"

namespace weft::test {
namespace {

TEST(CurrentStopToken, IsTheOneThatTheWorkWasGiven) {
  const auto check = [](std::stop_token token) {
    EXPECT_TRUE(token.stop_possible());
    EXPECT_TRUE(token == CurrentStopToken());
  };
  EXPECT_OK(Must(Spawn(check)).Join());
  const compat::jthread thread(check);
  const auto pool = Pool(1);
  EXPECT_OK(pool->Schedule(check));
  EXPECT_OK(Must(pool->Submit(check)).Get());
  RunLoop loop;
  ASSERT_OK(loop.Start());
  EXPECT_OK(loop.Post(check));
  EXPECT_OK(static_cast<SynchronizationContext&>(loop).Post(check));
  EXPECT_OK(loop.Send(check));
}

TEST(CurrentStopToken, AThreadThatWeftDidNotStartHasOne) {
  std::thread([] {
    const std::stop_token token = CurrentStopToken();
    EXPECT_FALSE(token.stop_requested());
    EXPECT_TRUE(CurrentThread().RequestStop());
    EXPECT_TRUE(token.stop_requested());
  }).join();
}

TEST(CurrentStopToken, ATaskThatRunsInlineHasItsOwn) {
  const auto pool = Pool(1);
  EXPECT_OK(Must(pool->Submit([&] {
              std::stop_source source;
              source.request_stop();
              const ScopedStopToken scope(source.get_token());
              EXPECT_OK(Must(pool->Submit([] {
                          return SleepFor(absl::ZeroDuration());
                        })).Get());
              EXPECT_TRUE(CurrentStopToken() == source.get_token());
            })).Get());
}

TEST(SleepFor, LastsAtLeastItsDuration) {
  const internal::Countdown countdown(absl::Milliseconds(30));
  EXPECT_OK(SleepFor(absl::Milliseconds(30)));
  EXPECT_LE(countdown.left(), absl::ZeroDuration());
  EXPECT_OK(SleepFor(absl::ZeroDuration()));
  EXPECT_OK(SleepFor(std::stop_token(), -absl::InfiniteDuration()));
}

TEST(SleepFor, EndsAtAStopOfWorkThatTookNoToken) {
  const auto sleep = [] {
    EXPECT_ERROR(SleepFor(absl::InfiniteDuration()), kCancelled, "SleepFor");
    EXPECT_CODE(SleepFor(absl::ZeroDuration()), kCancelled);
    EXPECT_TRUE(CurrentStopToken().stop_requested());
  };
  Must(Spawn(sleep));
  {
    const compat::jthread thread(sleep);
  }
  const auto pool = Pool(2);
  EXPECT_OK(pool->Schedule(sleep));
  EXPECT_OK(pool->Submit(sleep));
  pool->RequestStop();
}

TEST(SleepFor, PostedWorkHasTheStopOfTheLoopsThread) {
  RunLoop loop;
  ASSERT_OK(loop.Start());
  ThreadRef thread;
  ASSERT_OK(loop.Send([&] { thread = CurrentThread(); }));
  ASSERT_OK(loop.Post([] { EXPECT_CODE(SleepUntilStopped(), kCancelled); }));
  thread.RequestStop();
}

TEST(SleepFor, WorkThatAStoppedLoopStillRunsIsUndisturbed) {
  RunLoop loop;
  ASSERT_OK(loop.Post([] { EXPECT_OK(SleepFor(absl::Milliseconds(1))); }));
  loop.Stop();
  EXPECT_OK(loop.Run());
}

TEST(SleepFor, DoesNotWakeWhileItWaits) {
  const auto thread = Must(Spawn(SleepUntilStopped));
  const int64_t before = ProcessSleeps();
  absl::SleepFor(absl::Milliseconds(300));
  EXPECT_LE(ProcessSleeps() - before, 15);
}

// With MinGW, this soon hangs if a std::stop_callback does the waking.
TEST(SleepFor, NoStopIsMissedAndNoneHangs) {
  const auto pool = Pool(2);
  for (int round = 0; round < 3000; ++round) {
    const absl::Duration duration =
        round % 2 == 0 ? absl::Hours(1) : absl::Microseconds(round % 50);
    std::stop_source source;
    auto own = Must(pool->Submit([=](std::stop_token token) {
      if (!SleepFor(token, duration).ok()) {
        EXPECT_TRUE(token.stop_requested());
      }
    }));
    Future<> foreign;
    if (round % 15 == 0) {
      foreign = Must(pool->Submit([duration, token = source.get_token()] {
        SleepFor(token, duration).IgnoreError();
      }));
    }
    Dawdle(round);
    own.RequestStop();
    source.request_stop();
    ASSERT_TRUE(own.WaitFor(absl::Seconds(60)));
    ASSERT_TRUE(foreign.WaitFor(absl::Seconds(60)));
  }
}

TEST(SleepFor, NeverRunsAStopCallbackItself) {
  const auto pool = Pool(1);
  absl::Notification are_set;
  absl::Notification stop_is_under_way;
  auto outer = Must(pool->Submit([&] {
    // The stop is held up here, on its way down to the group's task.
    const std::stop_callback slow(CurrentStopToken(), [&] {
      stop_is_under_way.Notify();
      absl::SleepFor(absl::Milliseconds(20));
    });
    TaskGroup group(*pool);
    EXPECT_OK(group.Schedule([&](std::stop_token stop) {
      const uint64_t own = OsThreadId();
      const std::stop_callback check(stop,
                                     [own] { EXPECT_NE(OsThreadId(), own); });
      are_set.Notify();
      stop_is_under_way.WaitForNotification();
      EXPECT_CODE(SleepUntilStopped(), kCancelled);
    }));
    return group.Join();
  }));
  are_set.WaitForNotification();
  outer.RequestStop();
  EXPECT_OK(outer.Get());
}

TEST(ScopedStopToken, ReplacesTheTokenAndPutsItBack) {
  EXPECT_OK(Must(Spawn([](std::stop_token own) {
              CurrentThread().RequestStop();
              {
                const ScopedStopToken clean_up({});
                EXPECT_FALSE(CurrentStopToken().stop_possible());
                EXPECT_OK(SleepFor(absl::Milliseconds(1)));
                EXPECT_CODE(SleepFor(own, absl::Hours(1)), kCancelled);
              }
              EXPECT_CODE(SleepUntilStopped(), kCancelled);
            })).Join());

  std::stop_source source;
  const ScopedStopToken scope(source.get_token());
  const auto stopper = Must(Spawn([&] { source.request_stop(); }));
  EXPECT_CODE(SleepUntilStopped(), kCancelled);
}

struct Guarded {
  absl::Status AwaitFlag() {
    const absl::MutexLock lock(internal::Lockable(mutex));
    is_waiting = true;
    absl::Status status = Await(mutex, absl::Condition(&flag));
    mutex.AssertHeld();
    return status;
  }

  absl::Mutex mutex;
  bool is_waiting = false;
  bool flag = false;
};

TEST(Await, EndsWhenTheConditionHolds) {
  Guarded guarded;
  auto thread = Must(Spawn(&Guarded::AwaitFlag, &guarded));
  {
    const absl::MutexLock lock(internal::Lockable(guarded.mutex),
                               absl::Condition(&guarded.is_waiting));
    guarded.flag = true;
    thread.RequestStop();  // The condition wins.
  }
  EXPECT_OK(thread.Join());
}

TEST(Await, AStopMayComeWithOrWithoutTheMutex) {
  for (int round = 0; round < Scaled(5000); ++round) {
    Guarded guarded;
    auto thread = Must(Spawn(&Guarded::AwaitFlag, &guarded));
    auto rival = Must(Spawn([&] {
      for (int i = 0; i < 50; ++i) {
        const absl::MutexLock lock(internal::Lockable(guarded.mutex));
      }
    }));
    Dawdle(round);
    std::optional<absl::MutexLock> lock;
    if (round % 2 == 0) {
      lock.emplace(internal::Lockable(guarded.mutex),
                   absl::Condition(&guarded.is_waiting));
    }
    thread.RequestStop();
    lock.reset();
    ASSERT_TRUE(thread.WaitFor(absl::Seconds(60)));
    EXPECT_ERROR(thread.Join(), kCancelled, "Await");
  }
}

TEST(Await, AStopDoesNotWaitForAnotherThreadThatHoldsTheMutex) {
  Guarded guarded;
  std::stop_source source;
  auto reader = Must(Spawn([&] {
    {
      const absl::MutexLock lock(internal::Lockable(guarded.mutex));
      guarded.is_waiting = true;
    }
    const absl::ReaderMutexLock lock(internal::Lockable(guarded.mutex));
    return Await(source.get_token(), guarded.mutex,
                 absl::Condition(&guarded.flag));
  }));
  {
    const absl::MutexLock lock(internal::Lockable(guarded.mutex),
                               absl::Condition(&guarded.is_waiting));
    EXPECT_OK(Must(Spawn([&] { source.request_stop(); })).Join());
  }
  EXPECT_CODE(reader.Join(), kCancelled);
}

TEST(OnInterruptDeathTest, RunsEachFunctionOnAnOrdinaryThread) {
  EXPECT_IN_NEW_PROCESS([] {
    static constinit const ContextLocal<int> local;
    const auto bound = local.Bind(7);
    absl::Notification first;
    absl::Notification second;
    std::atomic<bool> has_removed_one_run = false;
    const Registration blocks = Must(OnInterrupt([&] {
      second.WaitForNotification();
      EXPECT_EQ(*local.Get(), 7);
      first.Notify();
    }));
    Must(OnInterrupt([&] { has_removed_one_run = true; })) = {};
    const Registration other = Must(OnInterrupt([&] { second.Notify(); }));
    OsInterrupt();
    first.WaitForNotification();
    absl::Notification late;
    const Registration after = Must(OnInterrupt([&] { late.Notify(); }));
    late.WaitForNotification();
    EXPECT_FALSE(has_removed_one_run);
    const CapturedLog log;
    Must(OnInterrupt([] { return absl::DataLossError("unsaved"); })) = {};
    EXPECT_TRUE(log.Has("unsaved"));
    EXPECT_ERROR(OnInterrupt(nullptr), kInvalidArgument, "empty");
  });
}

[[noreturn]] void InterruptAndWait() {
  std::fputs("still alive\n", stderr);
  std::fflush(stderr);
  OsInterrupt();
  absl::SleepFor(absl::Seconds(20));
  std::_Exit(42);
}

// Wine ends with zero where Windows has a code of its own.
bool WasEndedByIt(int status) { return !testing::ExitedWithCode(42)(status); }

TEST(OnInterruptDeathTest, TheSecondInterruptEndsTheProcess) {
  const auto program = [] {
    std::signal(SIGINT, SIG_DFL);
    absl::Notification has_run;
    const Registration caught = Must(OnInterrupt([&] { has_run.Notify(); }));
    OsInterrupt();
    has_run.WaitForNotification();
    InterruptAndWait();
  };
  EXPECT_EXIT(program(), WasEndedByIt, "still alive");
}

TEST(OnInterruptDeathTest, TheLastRegistrationRestoresWhatWasThere) {
  const auto program = [] {
    std::signal(SIGINT, [](int) { std::_Exit(7); });
    for (int i = 0; i < 2; ++i) {
      absl::Notification has_run;
      const Registration caught = Must(OnInterrupt([&] { has_run.Notify(); }));
      OsInterrupt();
      has_run.WaitForNotification();
    }
    Must(OnInterrupt([] {})) = {};
    InterruptAndWait();
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(7), "still alive");
}

}  // namespace
}  // namespace weft::test
