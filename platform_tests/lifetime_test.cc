// Who owns what, from the start to the last instruction.

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <random>
#include <set>
#include <stop_token>
#include <thread>
#include <vector>

#include "weft/context.h"
#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_hook.h"
#include "weft/thread_local.h"

namespace weft::test {
namespace {

TEST(Lifetime, EveryThreadIsFresh) {
  static thread_local int uses = 0;
  std::set<uint64_t> ids;
  for (int i = 0; i < 50; ++i) {
    auto thread = Must(Spawn([] { return ++uses; }));
    ids.insert(thread.ref().id());
    EXPECT_EQ(Must(thread.Join()), 1);
  }
  EXPECT_EQ(ids.size(), 50U);
}

// Runs a thread with every kind of teardown, whose body ends with `leave`.
absl::Status TraceLife(Trace& trace, void (*leave)(), Options options = {}) {
  static ContextLocal<std::shared_ptr<void>> local;
  ThreadLocal<std::shared_ptr<void>> value;
  const Registration hook = AddThreadHook(
      {.on_start = [&] { trace.Add(local.Get() ? "hook" : "no-context"); },
       .on_exit = trace.Adder("unhook")});
  options.on_start = trace.Adder("on_start");
  options.on_exit = trace.Adder("on_exit");
  absl::Notification is_only_holder;
  Thread<> thread;
  {
    const auto bound = local.Bind(WhenDestroyed(trace.Adder("context")));
    thread =
        Must(Spawn(options, [&, held = WhenDestroyed(trace.Adder("captures"))] {
          is_only_holder.WaitForNotification();
          AtRuntimeTeardown(trace.Adder("runtime"));
          value.Get() = WhenDestroyed(trace.Adder("locals"));
          trace.Add("body");
          leave();
        }));
  }
  is_only_holder.Notify();
  return thread.Join();
}

constexpr char kWholeLife[] =
    "hook on_start body captures on_exit unhook locals context runtime";

TEST(Lifetime, StepsRunInOrderAndBeforeJoinReturns) {
  Trace trace;
  EXPECT_OK(TraceLife(trace, [] {}));
  EXPECT_EQ(trace.text(), kWholeLife);
}

TEST(Lifetime, TeardownRunsOnceAfterAnExitCall) {
  for (const BareCall& call : ExitCalls()) {
    for (const auto rule :
         {OnException::kTerminate, OnException::kRethrowInJoin}) {
      Trace trace;
      EXPECT_ERROR(TraceLife(trace, call.exit, {.on_exception = rule}),
                   kAborted, "without returning");
      EXPECT_EQ(trace.text(), kWholeLife) << call.exit_name;
    }
  }
}

TEST(Lifetime, AnExitCallInOnStartFailsTheStart) {
  for (const BareCall& call : ExitCalls()) {
    EXPECT_ERROR(Spawn({.on_start = call.exit}, [] { FAIL(); }), kAborted,
                 "on_start");
  }
}

TEST(Lifetime, AnExitCallInOnExitSkipsNothingElse) {
  for (const BareCall& call : ExitCalls()) {
    Trace trace;
    const Registration hook = AddThreadHook({.on_exit = trace.Adder("unhook")});
    EXPECT_OK(Must(Spawn({.on_exit = call.exit}, [] {})).Join());
    EXPECT_EQ(trace.text(), "unhook");
  }
}

TEST(Lifetime, ARuntimeDestructorStillSeesItsOwnThread) {
  uint64_t seen = 0;
  auto thread = Must(
      Spawn([&] { AtRuntimeTeardown([&] { seen = CurrentThread().id(); }); }));
  const uint64_t id = thread.ref().id();
  EXPECT_OK(thread.Join());
  EXPECT_EQ(seen, id);
}

void TraceStop(std::stop_token stop, Trace& trace) {
  AwaitStop(stop);
  trace.Add("stopped");
}

TEST(Ownership, DestructionAndAssignmentStopAndJoin) {
  Trace trace;
  {
    Thread<> thread = Must(Spawn(TraceStop, std::ref(trace)));
    thread = Must(Spawn(TraceStop, std::ref(trace)));
    EXPECT_EQ(trace.text(), "stopped");
    Thread<>& same = thread;
    thread = std::move(same);
    EXPECT_EQ(thread.ref().state(), ThreadRef::State::kRunning);
  }
  EXPECT_EQ(trace.text(), "stopped stopped");
}

TEST(Ownership, AnEmptyThreadRefusesJoinAndDetach) {
  Thread<> joined = Must(Spawn([] {}));
  Thread<> detached = Must(Spawn([] {}));
  Thread<> fresh;
  EXPECT_OK(joined.Join());
  EXPECT_OK(detached.Detach());
  for (Thread<>* const thread : {&joined, &detached, &fresh}) {
    EXPECT_FALSE(thread->joinable());
    EXPECT_ERROR(thread->Join(), kFailedPrecondition, "Join");
    EXPECT_ERROR(thread->Detach(), kFailedPrecondition, "Detach");
    EXPECT_TRUE(thread->WaitFor(absl::InfiniteDuration()));
    EXPECT_FALSE(thread->RequestStop());
  }
}

TEST(Ownership, AThreadCannotJoinItself) {
  absl::Notification is_stored;
  absl::Notification has_tried;
  Thread<> thread;
  thread = Must(Spawn({.name = "me"}, [&] {
    is_stored.WaitForNotification();
    EXPECT_ERROR(thread.Join(), kFailedPrecondition,
                 "\"me\": Join: it cannot join itself");
    has_tried.Notify();
  }));
  is_stored.Notify();
  has_tried.WaitForNotification();
  EXPECT_OK(thread.Join());
}

TEST(Ownership, TheLastOwnerMayGoOnTheThreadItself) {
  const auto run = [](bool is_late) {
    absl::Notification is_last;
    absl::Notification is_gone;
    struct Owner {
      std::shared_ptr<void> signal;
      Thread<> thread;
    };
    auto owner = std::make_shared<Owner>();
    owner->signal = WhenDestroyed([&] { is_gone.Notify(); });
    owner->thread = Must(Spawn([&is_last, is_late, owner] {
      is_last.WaitForNotification();
      if (is_late) AtRuntimeTeardown([owner] {});
    }));
    owner = nullptr;
    is_last.Notify();
    is_gone.WaitForNotification();
  };
  run(false);
  const int64_t before = LiveAllocations();
  for (int i = 0; i < 20; ++i) run(i % 2 == 0);
  EXPECT_TRUE(Eventually([&] {
    TrimStackCache();
    return LiveAllocations() <= before + 2;
  }));
}

TEST(Ownership, DetachingJustAsThreadsFinishLeavesNothingBehind) {
  const auto churn = [](int count) {
    std::mt19937 random(5);
    std::atomic<int> destroyed = 0;
    for (int i = 0; i < count; ++i) {
      Thread<> thread =
          Must(Spawn([held = WhenDestroyed([&] { ++destroyed; })] {}));
      const absl::Time until = absl::Now() + absl::Microseconds(random() % 40);
      while (absl::Now() < until) {
      }
      ASSERT_OK(thread.Detach());
      // Or a slow machine would have them all alive at once.
      while (i - destroyed > 32) std::this_thread::yield();
    }
    ASSERT_TRUE(Eventually([&] { return destroyed == count; }));
  };
  churn(Scaled(10'000));
  TrimStackCache();
  const Usage before = MeasureUsage();
  const int64_t blocks = LiveAllocations();
  churn(Scaled(100'000));
  Usage after;
  EXPECT_TRUE(Eventually([&] {
    after = MeasureUsage();
    return after.handles <= before.handles + kLockHandles &&
           after.threads <= before.threads;
  })) << after.handles - before.handles
      << " handles are left";
  TrimStackCache();
  after = MeasureUsage();
  EXPECT_LE(LiveAllocations(), blocks + 100);
  if (IsSanitized() || IsEmulated()) return;
  EXPECT_LE(after.mappings, before.mappings + 200);
  // The runtime's own memory can rise once, with the most threads that were
  // ending together. A leak would rise in every round.
  int64_t growth = after.resident_bytes - before.resident_bytes;
  for (int round = 0; round < 3 && growth > (8 << 20); ++round) {
    const int64_t resident = MeasureUsage().resident_bytes;
    churn(Scaled(100'000));
    TrimStackCache();
    growth = MeasureUsage().resident_bytes - resident;
  }
  EXPECT_LE(growth, 8 << 20);
}

TEST(Wait, KeepsItsDeadlineWhileARuntimeDestructorRuns) {
  absl::Notification is_in_destructor;
  absl::Notification may_end;
  bool has_ended = false;
  auto thread = Must(Spawn([&] {
    AtRuntimeTeardown([&] {
      is_in_destructor.Notify();
      may_end.WaitForNotification();
      has_ended = true;
    });
  }));
  is_in_destructor.WaitForNotification();
  EXPECT_FALSE(thread.WaitFor(absl::Milliseconds(50)));
  may_end.Notify();
  EXPECT_OK(thread.Join());
  EXPECT_TRUE(has_ended);
}

TEST(Wait, IsFalseNoSoonerThanAsked) {
  absl::Notification may_end;
  auto thread = Must(Spawn([&] { may_end.WaitForNotification(); }));
  EXPECT_FALSE(thread.WaitFor(absl::ZeroDuration()));
  EXPECT_FALSE(thread.WaitFor(absl::Seconds(-5)));
  EXPECT_FALSE(thread.WaitFor(-absl::InfiniteDuration()));
  EXPECT_FALSE(thread.WaitUntil(absl::InfinitePast()));
  EXPECT_FALSE(thread.WaitFor(absl::Nanoseconds(1)));
  const auto start = std::chrono::steady_clock::now();
  EXPECT_FALSE(thread.WaitFor(absl::Milliseconds(20)));
  EXPECT_GE(std::chrono::steady_clock::now() - start,
            std::chrono::milliseconds(20));
  const absl::Time deadline = absl::Now() + absl::Milliseconds(20);
  EXPECT_FALSE(thread.WaitUntil(deadline));
  EXPECT_GE(absl::Now(), deadline);
  may_end.Notify();
  EXPECT_TRUE(thread.WaitUntil(absl::InfiniteFuture()));
  EXPECT_TRUE(thread.WaitFor(absl::ZeroDuration()));
  EXPECT_TRUE(thread.joinable());
  EXPECT_OK(thread.Join());
}

TEST(Wait, AHugeDurationNeitherReturnsAtOnceNorSpins) {
  for (const absl::Duration timeout :
       {absl::InfiniteDuration(),
        absl::Seconds(std::numeric_limits<int64_t>::max()),
        absl::Milliseconds((int64_t{1} << 32) + 1)}) {
    auto thread = Must(Spawn([] { absl::SleepFor(absl::Milliseconds(200)); }));
    const absl::Duration before = CurrentThread().cpu_time();
    EXPECT_TRUE(thread.WaitFor(timeout));
    EXPECT_EQ(thread.ref().state(), ThreadRef::State::kFinished);
    EXPECT_LT(CurrentThread().cpu_time() - before, absl::Milliseconds(50));
  }
}

}  // namespace
}  // namespace weft::test
