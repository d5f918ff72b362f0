#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

#include "weft/run_loop.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

using State = ThreadRef::State;

bool IsListed(const ThreadRef& ref) {
  return std::ranges::count(ListThreads(), ref) == 1;
}

TEST(ThreadRef, FollowsAThreadAndOutlivesIt) {
  absl::Notification may_end;
  auto thread = Must(Spawn({.name = "seen"}, [&] {
    may_end.WaitForNotification();
    return std::pair(OsThreadId(), CurrentThread());
  }));
  const ThreadRef ref = thread.ref();
  const uint64_t os_id = ref.os_id();
  EXPECT_EQ(ref.state(), State::kRunning);
  EXPECT_TRUE(IsListed(ref));
  EXPECT_TRUE(ref.RequestStop());
  EXPECT_EQ(ref.state(), State::kStopRequested);
  may_end.Notify();
  EXPECT_TRUE(Must(thread.Join()) == std::pair(os_id, ref));

  EXPECT_EQ(ref.state(), State::kFinished);
  EXPECT_FALSE(IsListed(ref));
  EXPECT_EQ(ref.name(), "seen");
  EXPECT_ERROR(ref.SetName("late"), kFailedPrecondition, "finished");
  EXPECT_ERROR(ref.SetPriority(Priority::kLowest), kFailedPrecondition,
               "finished");
  EXPECT_ERROR(ref.SetAffinity({0}), kFailedPrecondition, "finished");
}

TEST(ThreadRef, AnEmptyOneIsSafe) {
  const ThreadRef ref;
  EXPECT_EQ(ref.id(), 0U);
  EXPECT_EQ(ref.name(), "");
  EXPECT_EQ(ref.state(), State::kFinished);
  EXPECT_FALSE(ref.RequestStop());
  EXPECT_ERROR(ref.SetName("x"), kFailedPrecondition, "no thread");
}

TEST(ThreadRef, KnowsWhereItWasSpawned) {
  const auto line = [](auto thread) {
    return thread->ref().spawned_at().line();
  };
  const auto body = [](int, int) {};
  const unsigned first = __LINE__;
  EXPECT_EQ(line(Spawn([] {})), first + 1);
  EXPECT_EQ(line(Spawn(body, 1, 2)), first + 2);
  EXPECT_EQ(line(Spawn({.name = "n"}, body, 1, 2)), first + 3);
  EXPECT_EQ(line(UnstartedThread(body).Start(1, 2)), first + 4);
  EXPECT_TRUE(absl::EndsWith(Spawn([] {})->ref().spawned_at().file_name(),
                             "thread_ref_test.cc"));
}

TEST(ThreadRef, APoolsOrALoopsThreadIsFromWhereThatWasStarted) {
  const auto line = [] { return CurrentThread().spawned_at().line(); };
  RunLoop loop;
  const unsigned first = __LINE__;
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  ASSERT_OK(loop.Start());
  EXPECT_EQ(Must(Must(pool->Submit(line)).Get()), first + 1);
  EXPECT_OK(loop.Send([&] { EXPECT_EQ(line(), first + 2); }));
}

TEST(ThreadRef, ChangesReachTheOsFromAnotherThread) {
  if (HostOs() == Os::kMacos || HostOs() == Os::kFreebsd) {
    GTEST_SKIP() << "this OS cannot change another thread's priority";
  }
  const int cpu = OsAffinity().back();
  const int normal = OsPriority();
  absl::Notification is_changed;
  auto thread = Must(Spawn({.name = "before"}, [&] {
    is_changed.WaitForNotification();
    EXPECT_EQ(OsThreadName(), "after");
    EXPECT_LT(OsPriority(), normal);
    EXPECT_EQ(OsAffinity(), std::vector{cpu});
  }));
  const ThreadRef ref = thread.ref();
  EXPECT_OK(ref.SetName("after"));
  EXPECT_OK(ref.SetPriority(Priority::kBelowNormal));
  EXPECT_OK(ref.SetAffinity({cpu}));
  EXPECT_ERROR(ref.SetName("\xff"), kInvalidArgument, "UTF-8");
  EXPECT_ERROR(ref.SetAffinity({}), kInvalidArgument, "affinity");
  EXPECT_ERROR(ref.SetAffinity({cpu, 5000}), kInvalidArgument, "5000");
  EXPECT_EQ(ref.name(), "after");
  is_changed.Notify();
}

TEST(ThreadRef, ReportsWhatTheOsHasEvenIfWeftDidNotSetIt) {
  if (OsAffinity().empty()) GTEST_SKIP() << "this OS cannot pin threads";
  Must(Spawn([] {
    EXPECT_EQ(CurrentThread().affinity(), OsAffinity());
    OsPin(OsAffinity().back());
    EXPECT_EQ(CurrentThread().affinity(), OsAffinity());
  }));
}

TEST(ThreadRef, CountsCpuTimeAndKeepsTheTotal) {
  auto thread = Must(Spawn([] {
    const double start = ProcessCpuSeconds();
    while (ProcessCpuSeconds() < start + 0.1) {
    }
  }));
  ASSERT_TRUE(thread.WaitFor(absl::InfiniteDuration()));
  const ThreadRef ref = thread.ref();
  EXPECT_OK(thread.Join());
  EXPECT_GT(ref.cpu_time(), absl::Milliseconds(50));
  EXPECT_LT(ref.cpu_time(), absl::Seconds(ProcessCpuSeconds() + 0.05));
}

TEST(CurrentThread, WorksOnThreadsThatWeftDidNotStart) {
  EXPECT_EQ(CurrentThread().os_id(), OsThreadId());
  EXPECT_TRUE(IsListed(CurrentThread()));
  for (const BareCall& call : BareCalls()) {
    ThreadRef ref;
    call.run(
        [&] {
          ref = CurrentThread();
          EXPECT_TRUE(ref == CurrentThread());
          EXPECT_EQ(ref.os_id(), OsThreadId());
          EXPECT_GT(ref.stack_size(), 0U);
          EXPECT_TRUE(IsListed(ref));
          EXPECT_OK(ref.SetName("foreign"));
          EXPECT_EQ(OsThreadName(), "foreign");
        },
        /*joins=*/true);
    EXPECT_EQ(ref.state(), State::kFinished) << call.name;
  }
}

TEST(ListThreads, IsSafeWhileThreadsComeAndGo) {
  auto churn = Must(Spawn([] {
    for (int i = 0; i < Scaled(1500); ++i)
      Must(Spawn({.name = "brief"}, [] {}));
  }));
  while (!churn.WaitFor(absl::ZeroDuration())) {
    for (const ThreadRef& ref : ListThreads()) {
      ASSERT_NE(ref.os_id(), 0U);
      if (ref.name() != "brief") continue;
      const absl::Status status = ref.SetName("renamed");
      ASSERT_TRUE(status.ok() || absl::IsFailedPrecondition(status) ||
                  HostOs() == Os::kMacos)
          << status;
    }
  }
}

}  // namespace
}  // namespace weft::test
