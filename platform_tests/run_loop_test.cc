#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "absl/strings/match.h"
#include "weft/context.h"
#include "weft/synchronization_context.h"
#include "weft/test/testing.h"
#include "weft/thread_local.h"

namespace weft::test {
namespace {

TEST(RunLoop, RunsWorkInOrderOnItsThreadAndInThePostersContext) {
  static ContextLocal<int> number;
  RunLoop loop;
  std::vector<int> seen;
  const uint64_t home = OsThreadId();
  auto poster = Must(Spawn([&] {
    for (int i = 0; i < 1000; ++i) {
      const auto bound = number.Bind(i);
      const auto brief = [&] {
        EXPECT_EQ(OsThreadId(), home);
        seen.push_back(*number.Get());
      };
      const auto large = [brief, ballast = std::array<char, 200>()] {
        if (ballast[0] == 0) brief();
      };
      EXPECT_OK(i % 2 == 0 ? loop.Post(brief) : loop.Post(large));
    }
    loop.Stop();
  }));
  EXPECT_OK(loop.Run());
  ASSERT_EQ(seen.size(), 1000U);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(seen[i], i);
}

TEST(RunLoop, DestroysWorkInItsOwnContextBeforeTheNextRuns) {
  static ContextLocal<int> number;
  RunLoop loop;
  Trace trace;
  const auto note = [&] { trace.Add(number.Get() ? "inside" : "outside"); };
  {
    const auto bound = number.Bind(1);
    EXPECT_OK(loop.Post([last = WhenDestroyed(note)] {}));
  }
  EXPECT_OK(loop.Post(trace.Adder("next")));
  EXPECT_OK(loop.RunUntilIdle());
  EXPECT_EQ(trace.text(), "inside next");
}

TEST(RunLoop, IsCurrentOnItsThreadAndDoesNotFlow) {
  RunLoop loop;
  EXPECT_OK(loop.Post([&] {
    EXPECT_EQ(SynchronizationContext::Current(), &loop);
    EXPECT_EQ(Must(Must(Spawn(SynchronizationContext::Current)).Join()),
              nullptr);
  }));
  EXPECT_OK(loop.RunUntilIdle());
  EXPECT_EQ(SynchronizationContext::Current(), nullptr);
  Must(Spawn([&] {
    EXPECT_ERROR(loop.Run(), kFailedPrecondition, "another thread");
  }));
}

TEST(RunLoop, SendWaitsAndDoesNotDeadlockOnTheLoop) {
  RunLoop loop;
  ASSERT_OK(loop.Start({.name = "loop"}));
  EXPECT_ERROR(loop.Start(), kFailedPrecondition, "another thread");
  std::string name;
  EXPECT_OK(
      loop.Send([&] { EXPECT_OK(loop.Send([&] { name = OsThreadName(); })); }));
  EXPECT_EQ(name, "loop");
}

TEST(RunLoop, SendGivesItsWorksStatusAndPostLogsIt) {
  const CapturedLog log;
  RunLoop loop;
  ASSERT_OK(loop.Start());
  const auto fail = [] { return absl::DataLossError("sent"); };
  EXPECT_EQ(loop.Send(fail), fail());
  EXPECT_EQ(loop.Send([&] { return loop.Send(fail); }), fail());
  EXPECT_EQ(loop.Send([&] { return absl::StatusOr<int>(fail()); }), fail());
  EXPECT_OK(loop.Send([] { return 5; }));

  EXPECT_OK(loop.Post([] { return absl::DataLossError("direct"); }));
  SynchronizationContext& base = loop;
  EXPECT_OK(base.Post([] { return absl::DataLossError("through the base"); }));
  EXPECT_OK(loop.Post([] { return absl::CancelledError("stopped"); }));
  EXPECT_OK(loop.Send([] {}));
  EXPECT_TRUE(log.Has("direct") && log.Has("through the base") &&
              log.Has("run_loop_test.cc"));
  EXPECT_FALSE(log.Has("stopped") || log.Has("sent"));
}

TEST(RunLoop, AStopOfItsOwnThreadStopsIt) {
  RunLoop loop;
  ASSERT_OK(loop.Start());
  ThreadRef thread;
  EXPECT_OK(loop.Send([&] { thread = CurrentThread(); }));
  EXPECT_TRUE(thread.RequestStop());
  EXPECT_ERROR(loop.Post([] {}), kFailedPrecondition, "stopped");
  EXPECT_TRUE(Eventually(
      [&] { return thread.state() == ThreadRef::State::kFinished; }));
}

TEST(RunLoop, ABlockedSenderUsesNoCpu) {
  RunLoop loop;
  auto sender = Must(Spawn([&] { return loop.Send([] {}); }));
  EXPECT_TRUE(Eventually([&] {
    const absl::Duration before = sender.ref().cpu_time();
    absl::SleepFor(absl::Milliseconds(200));
    return sender.ref().cpu_time() == before;
  }));
  loop.Stop();
  EXPECT_OK(loop.RunUntilIdle());
}

TEST(RunLoop, ItsThreadsTeardownMayJoinASender) {
  RunLoop loop;
  ThreadLocal<Thread<>> local;
  const auto send = [&] { EXPECT_FALSE(loop.Send([] {}).ok()); };
  auto thread = Must(Spawn([&, captured = Thread<>()]() mutable {
    EXPECT_OK(loop.RunUntilIdle());
    captured = Must(Spawn(send));
    local.Get() = Must(Spawn(send));
  }));
  EXPECT_TRUE(thread.WaitFor(absl::Seconds(30)));
}

TEST(RunLoop, WorkIsRunOrRefusedAndNeverLost) {
  for (int round = 0; round < Scaled(1000); ++round) {
    int accepted = 0;
    int runs = 0;
    {
      RunLoop loop;
      ASSERT_OK(round % 2 == 0 ? loop.Start() : absl::OkStatus());
      auto stopper = Must(Spawn([&] { loop.Stop(); }));
      while (loop.Post([&] { ++runs; }).ok()) {
        if (++accepted == 2000) stopper = {};  // Waits for it.
      }
      EXPECT_ERROR(loop.Send([] { FAIL(); }), kFailedPrecondition, "stopped");
    }
    ASSERT_EQ(runs, accepted);
  }
}

TEST(RunLoop, EmptyWorkIsRefused) {
  RunLoop loop;
  void (*const null)() = nullptr;
  EXPECT_ERROR(loop.Post(nullptr), kInvalidArgument, "empty");
  EXPECT_ERROR(loop.Post(null), kInvalidArgument, "empty");
  EXPECT_ERROR(loop.Post(absl::AnyInvocable<void()>()), kInvalidArgument,
               "empty");
  EXPECT_ERROR(loop.Post(std::function<void()>()), kInvalidArgument, "empty");
}

TEST(RunLoop, RefusesWorkOnceItsThreadHasEnded) {
  RunLoop loop;
  Must(Spawn([&] { EXPECT_OK(loop.RunUntilIdle()); }));
  ASSERT_FALSE(loop.Post([] {}).ok());
  EXPECT_ERROR(loop.Send([] {}), kFailedPrecondition, "thread has ended");
}

TEST(RunLoop, KeepsNoContextThatItWasMadeIn) {
  static ContextLocal<std::shared_ptr<void>> held;
  bool is_released = false;
  ContextBinding bound = held.Bind(WhenDestroyed([&] { is_released = true; }));
  RunLoop loop;
  ASSERT_OK(loop.Start());
  bound = {};
  EXPECT_TRUE(is_released);
  EXPECT_OK(loop.Send([] { EXPECT_EQ(held.Get(), nullptr); }));
}

TEST(RunLoop, ItsOwnWorkMayDestroyIt) {
  auto loop = std::make_unique<RunLoop>();
  absl::Notification is_posted;
  absl::Notification is_gone;
  Trace trace;
  ASSERT_OK(loop->Start({.on_exit = [&] { is_gone.Notify(); }}));
  EXPECT_OK(loop->Post([&] {
    is_posted.WaitForNotification();
    loop = nullptr;
  }));
  EXPECT_OK(loop->Post(trace.Adder("rest")));
  is_posted.Notify();
  is_gone.WaitForNotification();
  EXPECT_EQ(trace.text(), "rest");
}

TEST(SynchronizationContext, SendNoticesWorkThatIsThrownAway) {
  class Careless : public SynchronizationContext {
    absl::Status Post(absl::AnyInvocable<void() &&>) override {
      return absl::OkStatus();
    }
  };
  EXPECT_ERROR(Careless().Send([] {}), kAborted, "thrown away");
}

TEST(RunLoop, WorkQueuedBeforeStartMayDestroyIt) {
  absl::Notification is_gone;
  auto* const loop = new RunLoop;
  EXPECT_OK(loop->Post([loop] { delete loop; }));
  EXPECT_OK(loop->Start({.on_exit = [&] { is_gone.Notify(); }}));
  is_gone.WaitForNotification();
}

TEST(RunLoop, WorkThatEndsItsThreadLosesNoOther) {
  Trace trace;
  {
    RunLoop loop;
    EXPECT_OK(loop.Post(ExitCalls().front().exit));
    EXPECT_OK(loop.Post(trace.Adder("rest")));
    ASSERT_OK(loop.Start());
  }
  EXPECT_EQ(trace.text(), "rest");
}

TEST(RunLoop, SentWorkThatEndsItsThreadIsAborted) {
  for (const auto& call : ExitCalls()) {
    RunLoop loop;
    ASSERT_OK(loop.Start());
    EXPECT_ERROR(loop.Send([&] { call.exit(); }), kAborted, "unfinished");
  }
}

// The loop's thread calls `last` and ends, with a Post and a Send still queued.
void ExpectOnlyTheSendIsDropped(void (*last)(RunLoop&)) {
  // Nothing shows when a Send has been queued, so try until one was in time.
  absl::Status status;
  do {
    Trace trace;
    {
      RunLoop loop;
      absl::Notification is_idle;
      std::atomic<bool> is_sending = false;
      const auto thread = Must(Spawn([&] {
        EXPECT_OK(loop.RunUntilIdle());
        last(loop);
        is_idle.Notify();
        // Waking this thread instead could let it overtake the sender.
        while (!is_sending) std::this_thread::yield();
      }));
      is_idle.WaitForNotification();
      EXPECT_OK(loop.Post(trace.Adder("posted")));
      const Registration registration = AddContextPropagator(
          [] { return 0; }, [&](int) { return trace.Add("entered"), 0; });
      is_sending = true;
      status = loop.Send(trace.Adder("sent"));
    }
    ASSERT_EQ(trace.text(), "posted");
  } while (absl::StrContains(status.message(), "thread has ended"));
  EXPECT_ERROR(status, kAborted, "unfinished");
}

TEST(RunLoop, SendGivesUpWhenTheThreadLeavesItBehind) {
  ExpectOnlyTheSendIsDropped([](RunLoop&) {});
}

// Has the caller run `loop` from a thread_local's destructor.
void RunAfterTheEnd(RunLoop& loop) {
  // Not a member, which MinGW may free before it calls the destructor.
  static RunLoop* to_run = nullptr;
  struct LateRunner {
    ~LateRunner() { EXPECT_OK(to_run->RunUntilIdle()); }
  };
  to_run = &loop;
  thread_local const LateRunner runner;
}

TEST(RunLoop, AThreadThatHasEndedRunsNoSend) {
  ExpectOnlyTheSendIsDropped(RunAfterTheEnd);
}

TEST(RunLoop, DestructorWaitsEvenForAThreadThatHasEnded) {
  auto loop = std::make_unique<RunLoop>();
  absl::Notification is_running;
  absl::Notification is_gone;
  EXPECT_OK(loop->Post([&] {
    is_running.Notify();
    EXPECT_FALSE(
        is_gone.WaitForNotificationWithTimeout(absl::Milliseconds(50)));
  }));
  const auto thread = Must(Spawn([&] { RunAfterTheEnd(*loop); }));
  is_running.WaitForNotification();
  loop = nullptr;
  is_gone.Notify();
}

#ifdef ABSL_HAVE_EXCEPTIONS

TEST(RunLoop, ExceptionsReachTheSenderOrTheRunner) {
  const auto fail = [] { throw std::range_error(""); };
  RunLoop remote;
  ASSERT_OK(remote.Start());
  EXPECT_THROW(remote.Send(fail).IgnoreError(), std::range_error);

  Trace trace;
  RunLoop local;
  EXPECT_OK(local.Post(fail));
  EXPECT_OK(local.Post(trace.Adder("rest")));
  EXPECT_THROW(local.RunUntilIdle().IgnoreError(), std::range_error);
  EXPECT_OK(local.RunUntilIdle());
  EXPECT_EQ(trace.text(), "rest");
}

#endif

}  // namespace
}  // namespace weft::test
