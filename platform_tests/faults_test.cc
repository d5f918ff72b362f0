// Each seam call, and each allocation, fails in turn.

#include "weft/test/faults.h"

#include <atomic>
#include <cstdint>
#include <functional>
#include <new>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/synchronization/blocking_counter.h"
#include "weft/context.h"
#include "weft/future.h"
#include "weft/main_scope.h"
#include "weft/parallel.h"
#include "weft/stop.h"
#include "weft/task_group.h"
#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_group.h"
#include "weft/thread_hook.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

Options EveryOption() {
  return {.name = "a-name-too-long-to-be-stored-inline",
          .priority = Priority::kNormal,
          .affinity = OsAffinity(),
          .block_signals = true,
          .foreground = true,
          .on_start = [] {}};
}

// Expects memory, handles and threads to come back to where they were.
class NoLeak {
 public:
  NoLeak() {
    // Brings lazily made state into being.
    Must(Spawn(EveryOption(), [] {}));
    WarmUpWaiters();
    absl::ErrnoToStatus(1, "").IgnoreError();
    Sweep();
    before_ = MeasureUsage();
    blocks_ = LiveAllocations();
  }
  ~NoLeak() {
    EXPECT_TRUE(Eventually([&] {
      Sweep();
      const Usage now = MeasureUsage();
      return LiveAllocations() <= blocks_ &&
             now.handles <= before_.handles + kLockHandles &&
             now.threads <= before_.threads && ListThreads().size() == 1;
    })) << LiveAllocations() - blocks_
        << " blocks and " << MeasureUsage().handles - before_.handles
        << " handles are left";
  }

 private:
  // Abseil keeps what each thread waited with, for the next.
  static void WarmUpWaiters() {
    absl::BlockingCounter to_wait(8);
    absl::Notification may_end;
    std::vector<Thread<>> threads(8);
    for (Thread<>& thread : threads) {
      thread = Must(Spawn([&] {
        may_end.WaitForNotificationWithTimeout(absl::Milliseconds(1));
        to_wait.DecrementCount();
        may_end.WaitForNotification();
      }));
    }
    to_wait.Wait();
    may_end.Notify();
  }

  static void Sweep() {
    CurrentThread().SetForeground(true).IgnoreError();
    CurrentThread().SetForeground(false).IgnoreError();
    CurrentThread().affinity();
    TrimStackCache();
  }

  const MainScope scope_;
  Usage before_;
  int64_t blocks_ = 0;
};

using Body = std::function<void(std::stop_token)>;
using Starter = absl::Status (*)(Options, Body);

constexpr Starter kStarters[] = {
    [](Options options, Body body) {
      auto thread = Spawn(std::move(options), std::move(body));
      return thread.ok() ? thread->Join() : thread.status();
    },
    [](Options options, Body body) {
      ThreadGroup group;
      return group.Spawn(std::move(options), std::move(body));
    }};

TEST(Faults, EachSeamCallOfAStartFailsCleanly) {
  const NoLeak no_leak;
  std::set<std::string> calls;
  for (int round = 0; round < 20; ++round) {
    const Starter start = kStarters[round % 2];
    for (int position = 0;; ++position) {
      std::atomic<int> runs = 0;
      bool is_destroyed = false;
      Body body = [&, held = WhenDestroyed([&] { is_destroyed = true; })](
                      std::stop_token) { ++runs; };
      FailSeamCallAfter(position);
      const absl::Status status =
          start(EveryOption(), std::exchange(body, nullptr));
      FailSeamCallAfter(-1);
      EXPECT_TRUE(is_destroyed);
      EXPECT_EQ(runs, status.ok() ? 1 : 0);
      if (FailedSeamCall() == nullptr) {
        EXPECT_OK(status);
        break;
      }
      calls.insert(FailedSeamCall());
      EXPECT_ERROR(status, kResourceExhausted, FailedSeamCall());
      EXPECT_ERROR(status, kResourceExhausted, "a-name-too-long");
    }
  }
  EXPECT_EQ(calls.size(), HostOs() == Os::kWindows ? 5U
                          : HostOs() == Os::kMacos ? 2U
                                                   : 4U);
}

TEST(Faults, AFailedChangeChangesNothing) {
  Must(Spawn({.name = "kept"}, [] {
    FailSeamCallAfter(0);
    EXPECT_ERROR(CurrentThread().SetName("lost"), kResourceExhausted,
                 "name: ApplyName");
    EXPECT_EQ(CurrentThread().name(), "kept");
    const std::vector<int> cpus = OsAffinity();
    for (int position = 0; position < 3 && !cpus.empty(); ++position) {
      FailSeamCallAfter(position);
      EXPECT_ERROR(CurrentThread().SetAffinity({cpus.back()}),
                   kResourceExhausted, "affinity");
      EXPECT_EQ(OsAffinity(), cpus);
    }
    FailSeamCallAfter(-1);
  }));
}

TEST(Faults, ThreadsStartedBeforeAFailureCarryOn) {
  const NoLeak no_leak;
  absl::Notification may_end;
  const auto body = [&] { may_end.WaitForNotification(); };
  std::vector<Thread<>> threads(5);
  FailSeamCallAfter(5);
  for (Thread<>& thread : threads) thread = Must(Spawn(body));
  EXPECT_ERROR(Spawn(body), kResourceExhausted, "StartThread");
  may_end.Notify();
  for (Thread<>& thread : threads) EXPECT_OK(thread.Join());
  EXPECT_OK(Must(Spawn(body)).Join());
}

TEST(Faults, APoolThatGetsOnlySomeWorkersLeavesNothingRunning) {
  const NoLeak no_leak;
  std::atomic<int> exits = 0;
  const ThreadPoolOptions options = {
      .threads = 8, .thread_options = {.on_exit = [&] { ++exits; }}};
  FailSeamCallAfter(HostOs() == Os::kWindows ? 6 : 3);  // There, naming counts.
  EXPECT_ERROR(ThreadPool::Create(options), kResourceExhausted, "pool-3");
  EXPECT_EQ(exits, 3);
  EXPECT_EQ(ListThreads().size(), 1U);
}

TEST(Faults, AThreadThatCannotBeAdoptedGetsNoValue) {
  ThreadLocal<int> local;
  BareCalls().front().run(
      [&] {
        FailSeamCallAfter(0);
        EXPECT_EQ(local.GetOrNull(), nullptr);
        EXPECT_NE(local.GetOrNull(), nullptr);
      },
      /*joins=*/true);
}

TEST(Faults, NoMemoryForTheStateIsAStatus) {
  FailAllocationAfter(0);
  EXPECT_ERROR(Spawn([] {}), kResourceExhausted, "memory");
}

#ifdef ABSL_HAVE_EXCEPTIONS

// Returns false once `attempt` gets by without meeting the failure.
bool FailsAt(int position, const std::function<absl::Status()>& attempt,
             bool& has_succeeded) {
  FailAllocationAfter(position);
  try {
    const absl::Status status = attempt();
    has_succeeded = status.ok();
    EXPECT_TRUE(status.ok() || absl::IsResourceExhausted(status)) << status;
  } catch (const std::bad_alloc&) {
    has_succeeded = false;
  }
  return !FailAllocationAfter(-1);
}

TEST(Faults, EachAllocationOfAStartFailsCleanly) {
  static ContextLocal<int> local;
  const auto bound = local.Bind(1);
  const Registration hook = AddThreadHook({});
  const NoLeak no_leak;
  for (const Starter start : kStarters) {
    int position = 0;
    for (bool goes_on = true; goes_on; ++position) {
      std::atomic<int> runs = 0;
      bool has_succeeded = false;
      goes_on = FailsAt(
          position,
          [&] {
            return start(EveryOption(), [&](std::stop_token) { ++runs; });
          },
          has_succeeded);
      EXPECT_EQ(runs, has_succeeded ? 1 : 0) << position;
    }
    EXPECT_GT(position, 5);
  }
}

TEST(Faults, EachAllocationOfAPoolFailsCleanly) {
  const NoLeak no_leak;
  // On a thread of its own, whose cache of blocks ends with it.
  Must(Spawn([] {
    int position = 0;
    for (bool goes_on = true; goes_on; ++position) {
      std::atomic<int> runs = 0;
      bool has_succeeded = false;
      const auto attempt = [&] {
        const auto pool = ThreadPool::Create({.threads = 2});
        return pool.ok() ? (*pool)->Schedule([&] { ++runs; }) : pool.status();
      };
      goes_on = FailsAt(position, attempt, has_succeeded);
      EXPECT_EQ(runs, has_succeeded ? 1 : 0) << position;
    }
    EXPECT_GT(position, 5);
  }));
}

// At -O0, Clang keeps an exception in the coroutine's frame. If the promise's
// constructor throws, it frees the frame and then reads the exception from it.
ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS Future<absl::Status> Awaiting(
    ThreadPool& pool, std::function<void()> work) {
  static ContextLocal<int> local;
  const auto bound = local.Bind(1);
  const ScopedStopToken scope(CurrentStopToken());
  absl::Status status = co_await Delay(absl::ZeroDuration());
  status.Update(co_await ResumeOn(pool));
  if (!status.ok()) co_return status;
  auto task = pool.Submit(work);
  co_return co_await std::move(task);
}

// Each has `work` run once if it gives OK, and otherwise once at most.
using Composed = absl::Status (*)(ThreadPool&,
                                  const std::function<void()>& work);
constexpr Composed kComposed[] = {
    [](ThreadPool& pool, const std::function<void()>& work) {
      auto timer = pool.SubmitAfter(absl::Microseconds(1), work);
      return timer.ok() ? timer->Get() : timer.status();
    },
    [](ThreadPool& pool, const std::function<void()>& work) {
      auto timer = pool.SubmitEvery(absl::Microseconds(1), [work] {
        work();
        return absl::CancelledError();
      });
      if (!timer.ok()) return timer.status();
      return absl::IsCancelled(timer->Get()) ? absl::OkStatus()
                                             : absl::InternalError("");
    },
    [](ThreadPool& pool, const std::function<void()>& work) {
      Promise<> promise;
      const std::stop_token token = promise.stop_token();
      std::vector<Future<>> inputs(1);
      inputs[0] = Unwrap(promise.future().Then(
          pool, [work](const absl::Status& status) -> Future<> {
            if (status.ok()) work();
            co_return;
          }));
      std::vector<Future<>> outer(1);
      outer[0] = WhenAll(std::move(inputs));
      Future<> any = WhenAny(std::move(outer));
      promise.Set();
      return any.Get();
    },
    [](ThreadPool& pool, const std::function<void()>& work) {
      return Awaiting(pool, work).Get();
    },
    [](ThreadPool& pool, const std::function<void()>& work) {
      const std::stop_source source;
      TaskGroup group(pool, {source.get_token(), absl::Hours(1)});
      const absl::Status status = group.Schedule(work);
      return status.ok() ? group.Join() : status;
    },
    [](ThreadPool& pool, const std::function<void()>& work) {
      return ParallelFor(pool, 0, 100, [&work](int64_t i) {
        CurrentStopToken();
        if (i == 99) work();
      });
    },
    [](ThreadPool& /*pool*/, const std::function<void()>& work) {
      ThreadGroup group({CurrentStopToken(), absl::Hours(1)});
      const absl::Status status = group.Spawn(work);
      return status.ok() ? group.Join() : status;
    },
    [](ThreadPool& /*pool*/, const std::function<void()>& work) {
      const absl::StatusOr<Registration> caught = OnInterrupt([] {});
      if (!caught.ok()) return caught.status();
      const std::stop_source source;
      work();
      return SleepFor(source.get_token(), absl::Microseconds(1));
    },
};

void FailEachAllocationOfComposedWork() {
  for (const Composed compose : kComposed) {
    int position = 0;
    for (bool goes_on = true; goes_on; ++position) {
      std::atomic<int> runs = 0;
      bool has_succeeded = false;
      const std::function<void()> work = [&runs] { ++runs; };
      {
        const auto pool = Must(ThreadPool::Create({.threads = 1}));
        // On a new thread, which has no blocks, context or stop state yet.
        EXPECT_OK(Must(Spawn([&] {
                    goes_on = FailsAt(
                        position, [&] { return compose(*pool, work); },
                        has_succeeded);
                  })).Join());
      }
      EXPECT_TRUE(runs == 1 || (runs == 0 && !has_succeeded)) << position;
    }
    EXPECT_GT(position, 1);
  }
  EXPECT_TRUE(Eventually([] { return ListThreads().size() == 1; }));
  Must(ThreadPool::Create({.threads = 1}));  // Its end frees the spare blocks.
}

TEST(Faults, EachAllocationOfComposedWorkFailsCleanly) {
  FailEachAllocationOfComposedWork();  // For what is made once and kept.
  const NoLeak no_leak;
  FailEachAllocationOfComposedWork();
}

#endif

}  // namespace
}  // namespace weft::test
