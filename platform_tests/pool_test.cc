// What the pool runs, and when.

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <stdexcept>
#include <stop_token>
#include <vector>

#include "absl/synchronization/blocking_counter.h"
#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

std::unique_ptr<ThreadPool> Pool(int threads, size_t max_queued = 0) {
  return Must(
      ThreadPool::Create({.threads = threads, .max_queued = max_queued}));
}

// Keeps one worker busy until it is released.
class Blocker {
 public:
  explicit Blocker(ThreadPool& pool) {
    absl::Notification is_running;
    task_ = Must(pool.Submit([&] {
      is_running.Notify();
      may_end_.WaitForNotification();
    }));
    is_running.WaitForNotification();
  }
  ~Blocker() { Release(); }

  void Release() {
    if (!task_.valid()) return;
    may_end_.Notify();
    EXPECT_OK(task_.Get());
  }

 private:
  absl::Notification may_end_;
  Future<> task_;
};

TEST(Pool, NeedsAWorker) {
  EXPECT_ERROR(ThreadPool::Create({.threads = 0}), kInvalidArgument, "threads");
  EXPECT_ERROR(ThreadPool::Create({.threads = -1}), kInvalidArgument,
               "threads");
}

TEST(Pool, BindsAsSpawnDoes) {
  struct alignas(256) Wide {
    char byte = 0;
  };
  const auto pool = Pool(1);
  auto future = Must(pool->Submit(
      [](std::stop_token stop, std::unique_ptr<int> value) {
        return stop.stop_possible() ? *value : 0;
      },
      std::make_unique<int>(6)));
  EXPECT_EQ(Must(future.Get()), 6);
  EXPECT_ERROR(future.Get(), kFailedPrecondition, "empty");
  EXPECT_EQ(Must(pool->Submit([] { return absl::DataLossError("x"); })).Get(),
            absl::DataLossError("x"));
  EXPECT_EQ(Must(Must(pool->Submit(
                          [](Wide&& wide) {
                            return reinterpret_cast<uintptr_t>(&wide) % 256;
                          },
                          Wide()))
                     .Get()),
            0U);
  EXPECT_EQ(Must(Must(pool->Submit([big = std::array<char, 9000>{5}] {
                   return +big[0];
                 })).Get()),
            5);
  EXPECT_ERROR(pool->Schedule(std::function<void()>()), kInvalidArgument,
               "empty");
}

TEST(Pool, AllWorkersAreWokenAndNumbered) {
  const auto pool = Must(
      ThreadPool::Create({.threads = 4, .thread_options = {.name = "io"}}));
  for (int round = 0; round < Scaled(2000); ++round) {
    absl::BlockingCounter to_start(4);
    absl::Notification may_end;
    const auto task = [&] {
      EXPECT_EQ(OsThreadName(), "io-" + std::to_string(*pool->CurrentWorker()));
      to_start.DecrementCount();
      may_end.WaitForNotification();
    };
    // From outside, and from a worker's own queue.
    const auto add = [&](int count) {
      for (int i = 0; i < count; ++i) EXPECT_OK(pool->Schedule(task));
    };
    if (round % 2 == 0) {
      add(4);
    } else {
      EXPECT_OK(pool->Schedule([&] {
        add(3);
        task();
      }));
    }
    to_start.Wait();
    may_end.Notify();
    pool->Wait();
  }
  EXPECT_EQ(pool->CurrentWorker(), std::nullopt);
}

TEST(Pool, OutsideTasksStartInOrder) {
  // Each waits for the one before, which any other order could deadlock.
  const auto pool = Pool(2);
  std::deque<absl::Notification> done(1000);
  for (size_t i = 0; i < done.size(); ++i) {
    ASSERT_OK(pool->Schedule([&done, i] {
      if (i > 0) done[i - 1].WaitForNotification();
      done[i].Notify();
    }));
  }
  pool->Wait();
  EXPECT_TRUE(done.back().HasBeenNotified());
}

TEST(Pool, EveryTaskOfManyProducersRunsOnce) {
  for (const size_t limit : {0, 1, 7}) {
    const auto pool = Pool(3, limit);
    const int each = Scaled(5000);
    std::vector<std::atomic<int>> runs(4 * each);
    std::vector<Thread<>> producers;
    producers.reserve(4);
    for (int first = 0; first < 4 * each; first += each) {
      producers.push_back(Must(Spawn([&, first] {
        for (int i = first; i < first + each; ++i)
          EXPECT_OK(pool->Schedule([&runs, i] { ++runs[i]; }));
      })));
    }
    producers.clear();
    pool->Wait();
    for (const auto& count : runs) ASSERT_EQ(count, 1);
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
int Fibonacci(ThreadPool* pool, int n) {
  if (n < 2) return n;
  auto a = Must(pool->Submit(Fibonacci, pool, n - 1));
  auto b = Must(pool->Submit(Fibonacci, pool, n - 2));
  const int first = Must(a.Get());
  return first + Must(b.Get());
}

TEST(Pool, NestedWaitsNeedNoSecondWorkerAndNoRoom) {
  for (const int threads : {1, 4}) {
    for (const size_t limit : {0, 1}) {
      const auto pool = Pool(threads, limit);
      EXPECT_EQ(Must(Must(pool->Submit(Fibonacci, pool.get(), 16)).Get()), 987);
      pool->Wait();
      EXPECT_EQ(pool->queued(), 0U);
    }
  }
}

TEST(Pool, GetRunsTheAwaitedTaskAndNoOther) {
  const auto pool = Pool(1);
  Trace trace;
  EXPECT_OK(pool->Schedule([&] {
    EXPECT_OK(pool->Schedule(trace.Adder("other")));
    auto awaited = Must(pool->Submit(trace.Adder("awaited")));
    EXPECT_OK(pool->Schedule(trace.Adder("other")));
    EXPECT_FALSE(awaited.WaitFor(absl::Milliseconds(1)));
    EXPECT_OK(awaited.Get());
    EXPECT_EQ(pool->queued(), 2U);
    trace.Add("waiter");
  }));
  pool->Wait();
  EXPECT_EQ(trace.text(), "awaited waiter other other");
}

TEST(Pool, ANestedWaitWithNoTimeLimitRunsTheTaskToo) {
  const auto pool = Pool(1);
  auto outer = Must(pool->Submit([&] {
    auto inner = Must(pool->Submit([] { return 7; }));
    EXPECT_TRUE(inner.WaitFor(absl::InfiniteDuration()));
    EXPECT_EQ(pool->queued(), 0U);
    return inner.Get();
  }));
  EXPECT_EQ(Must(outer.Get()), 7);
}

TEST(Pool, AWindowOfNestedWaitsDoesNotPileUp) {
  const auto pool = Pool(1);
  EXPECT_OK(pool->Schedule([&] {
    const int64_t before = LiveAllocations();
    std::deque<Future<>> window;
    for (int i = 0; i < 5000; ++i) {
      window.push_back(Must(pool->Submit([] {})));
      if (window.size() < 4) continue;
      EXPECT_OK(window.front().Get());
      window.pop_front();
    }
    EXPECT_LT(LiveAllocations(), before + 500);
  }));
  pool->Wait();
}

TEST(Pool, ATaskThatKeepsResubmittingItselfStarvesNobody) {
  const auto pool = Pool(1);
  std::atomic<int> others = 0;
  std::function<void()> again = [&] {
    if (others < 2) pool->Schedule(again).IgnoreError();
  };
  EXPECT_OK(pool->Schedule([&] {
    EXPECT_OK(pool->Schedule([&] { ++others; }));
    again();
  }));
  EXPECT_OK(pool->Schedule([&] { ++others; }));
  pool->Wait();
  EXPECT_EQ(others, 2);
}

TEST(Pool, AFullQueueMakesProducersWait) {
  const auto pool = Pool(1, 2);
  Blocker blocker(*pool);
  EXPECT_OK(pool->Schedule([] {}));
  EXPECT_OK(pool->Schedule(absl::InfinitePast(), [] {}));
  EXPECT_EQ(pool->queued(), 2U);
  EXPECT_ERROR(pool->Schedule(absl::Milliseconds(5), [] { FAIL(); }),
               kResourceExhausted, "full");
  EXPECT_ERROR(pool->Submit(absl::Now(), [] { FAIL(); }), kResourceExhausted,
               "full");
  auto producer = Must(Spawn([&] { return pool->Schedule([] {}); }));
  EXPECT_FALSE(producer.WaitFor(absl::Milliseconds(20)));
  blocker.Release();
  EXPECT_OK(producer.Join());
}

TEST(Pool, AStopRefusesNewWorkAndQueuedTasksSeeIt) {
  const auto pool = Pool(1, 1);
  Blocker blocker(*pool);
  auto queued = Must(
      pool->Submit([](std::stop_token stop) { return stop.stop_requested(); }));
  auto producer = Must(Spawn([&] { return pool->Schedule([] { FAIL(); }); }));
  EXPECT_FALSE(producer.WaitFor(absl::Milliseconds(20)));
  pool->RequestStop();
  EXPECT_ERROR(producer.Join(), kFailedPrecondition, "stopped");
  blocker.Release();
  EXPECT_TRUE(Must(queued.Get()));
  EXPECT_ERROR(pool->Submit([] {}), kFailedPrecondition, "stopped");
}

TEST(Pool, WaitsCanTimeOut) {
  const auto pool = Pool(1);
  Blocker blocker(*pool);
  auto future = Must(pool->Submit([] {}));
  for (const absl::Duration timeout :
       {-absl::InfiniteDuration(), absl::Milliseconds(5)}) {
    EXPECT_FALSE(pool->WaitFor(timeout));
    EXPECT_FALSE(future.WaitFor(timeout));
  }
  blocker.Release();
  EXPECT_TRUE(future.WaitFor(absl::Hours(1'000'000)));
  EXPECT_TRUE(pool->WaitFor(absl::Hours(1'000'000)));
}

TEST(Pool, ANewOneIsIdle) {
  EXPECT_TRUE(Pool(8)->WaitFor(absl::ZeroDuration()));
}

TEST(Pool, DestructionDrainsWithoutStopping) {
  std::atomic<int> runs = 0;
  Future<int> last;
  {
    const auto pool = Pool(2);
    for (int i = 0; i < 200; ++i) {
      EXPECT_OK(pool->Schedule([&runs, self = pool.get()] {
        EXPECT_OK(self->Schedule([&](std::stop_token stop) {
          runs += stop.stop_requested() ? 0 : 1;
        }));
      }));
    }
    last = Must(pool->Submit([] { return 9; }));
  }
  EXPECT_EQ(runs, 200);
  EXPECT_EQ(Must(last.Get()), 9);
}

TEST(Pool, ItsLastOwnerMayBeATask) {
  absl::BlockingCounter to_exit(2);
  absl::Notification is_last;
  std::shared_ptr<ThreadPool> pool =
      Must(ThreadPool::Create({.threads = 2, .thread_options = {.on_exit = [&] {
                                               to_exit.DecrementCount();
                                             }}}));
  EXPECT_OK(
      pool->Schedule([&is_last, pool] { is_last.WaitForNotification(); }));
  pool = nullptr;
  is_last.Notify();
  to_exit.Wait();
  EXPECT_TRUE(Eventually([] { return ListThreads().size() == 1; }));
}

TEST(Pool, ATaskThatEndsItsWorkerIsAbortedAndTheRestRun) {
  for (const BareCall& call : ExitCalls()) {
    std::atomic<int> exits = 0;
    auto pool = Must(ThreadPool::Create(
        {.threads = 1, .thread_options = {.on_exit = [&] { ++exits; }}}));
    auto quitter = Must(pool->Submit(call.exit));
    auto next = Must(pool->Submit(OsThreadName));
    EXPECT_ERROR(quitter.Get(), kAborted, "without returning");
    EXPECT_EQ(Must(next.Get()), "pool-0");
    pool = nullptr;
    EXPECT_EQ(exits, 2);
  }
}

TEST(Pool, AFailureThatNobodyCollectsIsLogged) {
  const CapturedLog log;
  EXPECT_OK(Pool(1)->Submit([] { return absl::DataLossError("unseen"); }));
  EXPECT_TRUE(log.Has("unseen"));
}

TEST(Pool, UsesNoCpuWhenIdle) {
  const auto pool = Pool(4);
  for (int i = 0; i < 100; ++i) EXPECT_OK(pool->Schedule([] {}));
  pool->Wait();
  const auto cpu_time = [] {
    absl::Duration total;
    for (const ThreadRef& ref : ListThreads()) {
      if (ref != CurrentThread()) total += ref.cpu_time();
    }
    return total;
  };
  EXPECT_TRUE(Eventually([&] {
    const absl::Duration before = cpu_time();
    absl::SleepFor(absl::Milliseconds(100));
    return cpu_time() == before;
  }));
}

TEST(PoolDeathTest, WaitingForItFromATaskIsAClearError) {
  const auto misuse = [] {
    const auto pool = Pool(1);
    pool->Schedule([self = pool.get()] { self->Wait(); }).IgnoreError();
  };
  EXPECT_DEATH(misuse(), "wait for itself");
}

TEST(Pool, ALaterArgumentMayBeAGenericLambda) {
  const auto apply = [](auto function) {
    return function(std::string("four"));
  };
  EXPECT_EQ(Must(Must(Pool(1)->Submit(
                          apply, [](const auto& text) { return text.size(); }))
                     .Get()),
            4U);
}

TEST(Pool, WorkThatComesAfterTheDrainIsRefused) {
  ThreadPool* self = nullptr;
  absl::Status late;
  self =
      Must(ThreadPool::Create(
               {.threads = 1,
                .thread_options = {.on_exit =
                                       [&] { late = self->Schedule([] {}); }}}))
          .release();
  delete self;
  EXPECT_ERROR(late, kFailedPrecondition, "stopped");
}

TEST(Pool, WaitReturnsAfterATaskHasDestroyedIt) {
  for (int round = 0; round < 5; ++round) {
    auto pool = Pool(2);
    ThreadPool* const raw = pool.get();
    absl::Notification has_waiter;
    std::atomic<bool> is_waiting = false;
    EXPECT_OK(raw->Schedule([&] {
      has_waiter.WaitForNotification();
      pool = nullptr;
    }));
    auto waiter = Must(Spawn([&] {
      is_waiting = true;
      raw->Wait();
    }));
    ASSERT_TRUE(Eventually([&] { return is_waiting.load(); }));
    EXPECT_FALSE(waiter.WaitFor(absl::Milliseconds(100)));
    has_waiter.Notify();
    ASSERT_TRUE(waiter.WaitFor(absl::Seconds(30)));
  }
}

TEST(Pool, MayBeDestroyedAsSoonAsItsTaskHasSpoken) {
  for (int round = 0; round < Scaled(2000); ++round) {
    auto pool = Pool(1);
    absl::Notification has_run;
    auto producer = Must(Spawn([&, self = pool.get()] {
      return self->Schedule([&] { has_run.Notify(); });
    }));
    has_run.WaitForNotification();
    pool = nullptr;
    ASSERT_OK(producer.Join());
  }
}

#ifdef ABSL_HAVE_EXCEPTIONS

void Throw() {
  ExitWith42OnTerminate();
  throw std::range_error("");
}

TEST(Pool, GetRethrowsWhatItsTaskThrewAndTheUncollectedIsLogged) {
  const auto fail = [] { throw std::range_error("too far"); };
  const auto pool = Pool(1);
  const auto expect_rethrow = [&] {
    EXPECT_THROW(Must(pool->Submit(fail)).Get().IgnoreError(),
                 std::range_error);
  };
  expect_rethrow();
  EXPECT_OK(Must(pool->Submit(expect_rethrow)).Get());  // Inline.

  const CapturedLog log;
  EXPECT_OK(pool->Submit(fail));
  pool->Wait();
  EXPECT_TRUE(log.Has("too far"));
}

TEST(PoolDeathTest, AnExceptionFromAScheduledTaskTerminates) {
  EXPECT_EXIT(Pool(1)->Schedule(Throw).IgnoreError(),
              testing::ExitedWithCode(42), "");
}

#endif

}  // namespace
}  // namespace weft::test
