// Each task gets its submitter's context, and a worker in its original state.

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "weft/context.h"
#include "weft/main_scope.h"
#include "weft/synchronization_context.h"
#include "weft/test/testing.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

constinit ContextLocal<int> number;
constinit ContextLocal<std::shared_ptr<void>> held;

auto Observe() {
  return std::tuple(OsThreadName(), CurrentThread().name(), OsPriority(),
                    OsAffinity(), CurrentThread().foreground(),
                    SynchronizationContext::Current(), number.Get() != nullptr);
}

// Changes all that it can, and returns what the OS said to a lower priority.
absl::Status MakeAMess(RunLoop* loop, ContextBinding* leaked) {
  const ThreadRef self = CurrentThread();
  EXPECT_OK(self.SetName("first"));
  EXPECT_OK(self.SetName("messy"));
  EXPECT_OK(self.SetForeground(true));
  if (!OsAffinity().empty()) {
    EXPECT_OK(self.SetAffinity({OsAffinity().back()}));
  }
  SynchronizationContext::SetCurrent(loop);
  *leaked = number.Bind(1);
  return self.SetPriority(Priority::kLowest);
}

absl::Status ExpectReset() {
  const MainScope scope;
  RunLoop loop;
  ContextBinding leaked;
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  const auto original = Must(Must(pool->Submit(Observe)).Get());
  absl::Status lowered = Must(pool->Submit(MakeAMess, &loop, &leaked)).Get();
  EXPECT_EQ(Must(Must(pool->Submit(Observe)).Get()), original);
  return lowered;
}

TEST(Reset, TheNextTaskSeesNoneOfTheLastOnesChanges) {
  const absl::Status lowered = ExpectReset();
  // Whoever may raise a priority may also lower a worker's.
  EXPECT_EQ(lowered.ok(), Spawn({.priority = Priority::kHighest}, [] {}).ok())
      << lowered;
}

TEST(ResetDeathTest, AChangeThatCouldNotBeUndoneIsRefused) {
  EXPECT_IN_NEW_PROCESS([] {
    const bool is_final = DropPrivileges();
    const absl::Status lowered = ExpectReset();
    EXPECT_EQ(absl::IsPermissionDenied(lowered), is_final) << lowered;
  });
}

TEST(Reset, ATaskRunInlineIsCleanAndItsWaiterIsRestored) {
  const MainScope scope;
  RunLoop loop;
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  const auto original = Must(Must(pool->Submit(Observe)).Get());
  EXPECT_OK(pool->Schedule([&] {
    auto inner = Must(pool->Submit([] {
      auto seen = Observe();
      EXPECT_OK(CurrentThread().SetName("inner"));
      return seen;
    }));
    ContextBinding bound;
    MakeAMess(&loop, &bound).IgnoreError();
    const auto messy = Observe();
    auto expected = original;
    std::get<4>(expected) = true;  // The process must still wait for us.
    EXPECT_EQ(Must(inner.Get()), expected);
    EXPECT_EQ(Observe(), messy);
  }));
  pool->Wait();
  EXPECT_EQ(Must(Must(pool->Submit(Observe)).Get()), original);
}

TEST(Reset, ATaskRunInlineLeavesACleanWaiterClean) {
  const MainScope scope;
  RunLoop loop;
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  EXPECT_OK(pool->Schedule([&] {
    const auto original = Observe();
    ContextBinding leaked;
    Must(pool->Submit(MakeAMess, &loop, &leaked)).Get().IgnoreError();
    EXPECT_EQ(Observe(), original);
  }));
  pool->Wait();
}

TEST(Reset, WhatOnStartDidIsTheOriginalState) {
  RunLoop loop;
  const auto on_start = [&] { SynchronizationContext::SetCurrent(&loop); };
  const auto pool = Must(ThreadPool::Create(
      {.threads = 1, .thread_options = {.on_start = on_start}}));
  EXPECT_OK(
      pool->Schedule([] { SynchronizationContext::SetCurrent(nullptr); }));
  EXPECT_EQ(Must(Must(pool->Submit(SynchronizationContext::Current)).Get()),
            &loop);
}

TEST(Reset, AChangeFromOutsideIsUndoneToo) {
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  Must(Must(pool->Submit(CurrentThread)).Get())
      .SetName("meddled")
      .IgnoreError();
  EXPECT_EQ(Must(Must(pool->Submit(OsThreadName)).Get()), "pool-0");
}

TEST(PoolContext, EachTaskRunsInItsSubmitters) {
  const auto pool = Must(ThreadPool::Create({.threads = 2}));
  for (int i = 0; i < 3000; ++i) {
    const ContextBinding bound = i % 3 != 0 ? number.Bind(i) : ContextBinding();
    EXPECT_OK(pool->Schedule([i] {
      EXPECT_EQ(number.Get() ? *number.Get() : 0, i % 3 != 0 ? i : 0);
    }));
  }
}

TEST(PoolContext, WorkersDoNotKeepTheOneThatTheyWereMadeIn) {
  bool is_released = false;
  ContextBinding bound = held.Bind(WhenDestroyed([&] { is_released = true; }));
  const auto pool = Must(ThreadPool::Create({.threads = 2}));
  bound = {};
  EXPECT_TRUE(is_released);
  EXPECT_TRUE(
      Must(Must(pool->Submit([] { return held.Get() == nullptr; })).Get()));
}

TEST(PoolContext, ATasksIsReleasedBeforeTheNextStartsOrAnyoneSeesItDone) {
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  Trace trace;
  absl::Notification is_queued;
  EXPECT_OK(pool->Schedule([&] { is_queued.WaitForNotification(); }));
  for (const char* const name : {"a", "b"}) {
    const auto bound = held.Bind(WhenDestroyed(trace.Adder(name)));
    for (int i = 0; i < 2; ++i) EXPECT_OK(pool->Schedule(trace.Adder("task")));
  }
  is_queued.Notify();
  pool->Wait();
  EXPECT_EQ(trace.text(), "task task a task task b");

  ContextBinding bound = held.Bind(WhenDestroyed(trace.Adder("c")));
  auto future = Must(pool->Submit([] {}));
  bound = {};
  EXPECT_OK(future.Get());
  EXPECT_EQ(trace.text(), "task task a task task b c");
}

}  // namespace
}  // namespace weft::test
