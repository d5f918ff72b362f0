#include "weft/thread_local.h"

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread.h"

namespace weft::test {
namespace {

using Action = std::shared_ptr<void>;

TEST(ThreadLocal, HasOneValuePerObjectAndThread) {
  ThreadLocal<int> a;
  ThreadLocal<int> b([] { return 7; });
  a.Get() = 1;
  Must(Spawn([&] { EXPECT_EQ(a.Get()++ + b.Get()++, 7); }));
  EXPECT_EQ(a.Get(), 1);
  EXPECT_EQ(b.GetOrNull(), &b.Get());
  EXPECT_EQ(b.Get(), 7);
}

TEST(ThreadLocal, HoldsImmovableAndOverAlignedTypes) {
  struct alignas(128) Wide {
    std::atomic<int> count;
  };
  ThreadLocal<Wide> local;
  EXPECT_EQ(local.Get().count, 0);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(&local.Get()) % 128, 0U);
}

TEST(ThreadLocal, IsFreedWhoeverCreatedTheThreadAndHoweverItEnds) {
  ThreadLocal<Action> local;
  int destroyed = 0;
  int expected = 0;
  const auto touch = [&] { local.Get() = WhenDestroyed([&] { ++destroyed; }); };
  Must(Spawn(touch));
  EXPECT_EQ(destroyed, ++expected);
  std::thread(touch).join();
  EXPECT_EQ(destroyed, ++expected);
  for (const BareCall& call : BareCalls()) {
    call.run(touch, /*joins=*/true);
    EXPECT_EQ(destroyed, ++expected) << call.name;
    call.run(
        [&] {
          touch();
          call.exit();
        },
        /*joins=*/true);
    EXPECT_EQ(destroyed, ++expected) << call.exit_name;
  }
}

TEST(ThreadLocal, IsFreedEvenIfFirstUsedByARuntimeDestructor) {
  ThreadLocal<Action> local;
  Trace trace;
  const auto body = [&] {
    AtRuntimeTeardown(
        [&] { local.Get() = WhenDestroyed(trace.Adder("freed")); });
  };
  Must(Spawn(body));
  BareCalls().front().run(body, /*joins=*/true);
  EXPECT_EQ(trace.text(), "freed freed");
}

TEST(ThreadLocal, LeavesTheErrorCodesAlone) {
  ThreadLocal<int> local([] {
    errno = EIO;
    OsSetLastError(EIO);
    return 0;
  });
  BareCalls().front().run(
      [&] {
        for (int use = 0; use < 2; ++use) {
          errno = EDOM;
          OsSetLastError(EDOM);
          local.Get();
          const uint32_t os_error = OsLastError();
          const int c_error = errno;
          EXPECT_EQ(os_error, uint32_t{EDOM});
          EXPECT_EQ(c_error, EDOM);
        }
      },
      /*joins=*/true);
}

TEST(ThreadLocal, GivesNullWhenMemoryRunsOut) {
  int failures = 0;
  for (bool has_failed = true; has_failed; failures += has_failed ? 1 : 0) {
    ThreadLocal<int> local;
    std::thread([&] {
      FailAllocationAfter(failures);
      const int* const value = local.GetOrNull();
      has_failed = !FailAllocationAfter(-1);
      EXPECT_EQ(value == nullptr, has_failed);
      EXPECT_NE(local.GetOrNull(), nullptr);
    }).join();
  }
  EXPECT_GE(failures, 4);
}

TEST(ThreadLocal, AnObjectThatDiesFirstTakesItsValuesAndLeavesNoTrace) {
  Trace trace;
  auto local = std::make_unique<ThreadLocal<Action>>();
  absl::Notification has_value;
  absl::Notification is_replaced;
  auto thread = Must(Spawn([&] {
    local->Get() = WhenDestroyed(trace.Adder("freed"));
    has_value.Notify();
    is_replaced.WaitForNotification();
    EXPECT_EQ(local->Get(), nullptr);
    EXPECT_EQ(local->Get().use_count(), 0);
  }));
  has_value.WaitForNotification();
  local = nullptr;
  EXPECT_EQ(trace.text(), "freed");
  local = std::make_unique<ThreadLocal<Action>>();
  local->Get();  // Takes the index that the first one had.
  is_replaced.Notify();
  EXPECT_OK(thread.Join());
  EXPECT_EQ(trace.text(), "freed");
}

TEST(ThreadLocal, BothMayEndAtOnce) {
  for (int round = 0; round < Scaled(5000); ++round) {
    std::atomic<int> destroyed = 0;
    std::atomic<bool> has_value = false;
    auto local = std::make_unique<ThreadLocal<Action>>();
    auto thread = Must(Spawn([&] {
      local->Get() = WhenDestroyed([&] {
        std::this_thread::yield();
        ++destroyed;
      });
      has_value = true;
    }));
    while (!has_value) std::this_thread::yield();
    local = nullptr;
    ASSERT_EQ(destroyed, 1);
  }
}

TEST(ThreadLocal, DestructorsRunNewestFirstAndMayUseOthers) {
  Trace trace;
  ThreadLocal<Action> older;
  ThreadLocal<Action> newer;
  ThreadLocal<Action> untouched;
  Must(Spawn([&] {
    older.Get() = WhenDestroyed(trace.Adder("older"));
    newer.Get() = WhenDestroyed([&] {
      trace.Add(older.Get().use_count() == 1 ? "newer" : "too-late");
      untouched.Get() = WhenDestroyed(trace.Adder("untouched"));
    });
  }));
  EXPECT_EQ(trace.text(), "newer untouched older");
}

TEST(ThreadLocal, DestructorsThatKeepMakingEachOtherCannotHoldTheThread) {
  int live = 0;
  bool renews = true;
  {
    ThreadLocal<Action> locals[2];
    std::function<void(int)> make = [&](int which) {
      ++live;
      locals[which].Get() = WhenDestroyed([&, which] {
        --live;
        if (renews) make(1 - which);
      });
    };
    Must(Spawn(make, 0));
    renews = false;
  }
  EXPECT_EQ(live, 0);
}

TEST(ThreadLocal, AValueMayOwnItsObject) {
  auto local = std::make_shared<ThreadLocal<Action>>();
  const std::weak_ptr<void> watcher = local;
  Must(Spawn([](auto owned) { owned->Get() = owned; }, std::move(local)));
  EXPECT_TRUE(watcher.expired());
}

TEST(ThreadLocal, ForEachSeesEveryLiveValueAndHoldsItsThread) {
  ThreadLocal<int> local;
  ThreadLocal<int> other;
  local.Get() = 1;
  Must(Spawn([&] { local.Get() = 100; }));
  absl::Notification has_value;
  absl::Notification may_end;
  auto thread = Must(Spawn([&] {
    local.Get() = 10;
    has_value.Notify();
    may_end.WaitForNotification();
  }));
  has_value.WaitForNotification();
  local.ForEach([&](int& value) {
    if (value == 10) {
      may_end.Notify();
      EXPECT_FALSE(thread.WaitFor(absl::Milliseconds(30)));
    }
    other.Get() += value;
  });
  EXPECT_EQ(other.Get(), 11);
}

TEST(ThreadLocal, VisitsThatOverlapForEverDoNotHoldItsThread) {
  ThreadLocal<int> local;
  std::atomic<int> visits = 0;
  absl::Notification may_end;
  auto thread = Must(Spawn([&] {
    local.Get();
    may_end.WaitForNotification();
  }));
  // Each visit lasts until the other monitor has begun one, or has found none.
  std::atomic<int> misses = 0;
  const auto monitor = [&](std::stop_token stop) {
    while (!stop.stop_requested()) {
      bool has_visited = false;
      local.ForEach([&](int) {
        has_visited = true;
        const int missed = misses;
        const int visit = ++visits;
        while (visits == visit && misses == missed && !stop.stop_requested()) {
          std::this_thread::yield();
        }
      });
      if (!has_visited) ++misses;
    }
  };
  const auto first = Must(Spawn(monitor));
  const auto second = Must(Spawn(monitor));
  ASSERT_TRUE(Eventually([&] { return visits > 10; }));
  may_end.Notify();
  EXPECT_TRUE(thread.WaitFor(absl::Seconds(30)));
}

TEST(ThreadLocal, AfterAPeakOfObjectsOneIsCheapForAThread) {
  std::deque<ThreadLocal<int>> peak(100'000);
  for (ThreadLocal<int>& local : peak) local.Get();
  while (peak.size() > 1) peak.pop_front();
  ThreadLocal<int> later;
  for (ThreadLocal<int>* const local : {&peak.back(), &later}) {
    Must(Spawn([local] {
      const int64_t before = MeasureUsage().heap_bytes;
      local->Get();
      EXPECT_LT(MeasureUsage().heap_bytes - before, 100'000);
    }));
  }
}

TEST(ThreadLocal, AHundredThousandObjectsCanLive) {
  std::deque<ThreadLocal<size_t>> locals(100'000);
  const auto fill = [&] {
    for (size_t i = 0; i < locals.size(); ++i) locals[i].Get() += i;
    for (size_t i = 0; i < locals.size(); ++i) ASSERT_EQ(locals[i].Get(), i);
  };
  fill();
  const int64_t before = LiveAllocations();
  Must(Spawn(fill));
  EXPECT_LE(LiveAllocations(), before + 10);
}

TEST(ThreadLocal, ADestructorMayUseItsOwnObjectAsThatDies) {
  int destroyed = 0;
  ThreadLocal<Action>* self = nullptr;
  std::optional<ThreadLocal<Action>> local;
  ThreadLocal<Action>& same = local.emplace([&] {
    return WhenDestroyed([&] {
      self->Get();
      ++destroyed;
    });
  });
  self = &same;
  same.Get();
  local.reset();
  EXPECT_EQ(destroyed, 1);
}

}  // namespace
}  // namespace weft::test
