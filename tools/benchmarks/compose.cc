// weft's groups, continuations, timers, coroutines and stoppable sleep.

#include "tools/benchmarks/compose.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tools/benchmarks/race.h"
#include "weft/context.h"
#include "weft/future.h"
#include "weft/stop.h"
#include "weft/task_group.h"
#include "weft/thread_pool.h"

namespace weft::race {
namespace {

constinit const ContextLocal<int> request_id;

struct Pool {
  explicit Pool(int workers)
      : pool(Must(ThreadPool::Create({.threads = workers}))) {}
  void RunAndWait(auto root) const {
    ABSL_CHECK_OK(Must(pool->Submit(root)).Get());
  }

  ContextBinding request = request_id.Bind(17);
  std::unique_ptr<ThreadPool> pool;
};

struct Group {
  void Post(auto task) { ABSL_CHECK_OK(group.Schedule(std::move(task))); }
  TaskGroup group;
};

void Flat(Pool& pool, int tasks) {
  Group tasks_of{TaskGroup(*pool.pool)};
  for (int i = 0; i < tasks; ++i) tasks_of.Post([] {});
  ABSL_CHECK_OK(tasks_of.group.Join());
}

int Fork(ThreadPool& pool, int depth) {  // NOLINT(misc-no-recursion)
  if (depth == 0) return 1;
  int half = 0;
  TaskGroup group(pool);
  ABSL_CHECK_OK(group.Schedule([&, depth] { half = Fork(pool, depth - 1); }));
  const int other = Fork(pool, depth - 1);
  ABSL_CHECK_OK(group.Join());
  return half + other;
}

struct Timers : Pool {
  using Handle = Future<>;
  using Pool::Pool;

  Handle Add(std::chrono::nanoseconds delay, auto f) {
    return Must(pool->SubmitAfter(absl::FromChrono(delay), std::move(f)));
  }
  static void Cancel(Handle& timer) { timer.RequestStop(); }
  static void Settle() {}
};

struct Pools : Pool {
  explicit Pools(int workers) : Pool(workers), other(workers) {}
  Pool other;
};

Future<int> One() { co_return 1; }

Future<> Hops(Pools& pools, int count, Hop hop) {
  absl::Status status = co_await ResumeOn(*pools.pool);
  for (int i = 0; i < count; ++i) {
    if (hop == Hop::kCall) {
      const absl::StatusOr<int> one = co_await One();
      status.Update(one.status());
    } else if (hop == Hop::kOtherPool) {
      auto work = pools.other.pool->Submit([] {});
      status.Update(co_await std::move(work));
    } else {
      status.Update(co_await ResumeOn(*pools.pool));
    }
  }
  ABSL_CHECK_OK(status);
}

// From the request until the last of the sleepers, each on its own thread and
// with its own token, is running again.
template <typename Start>
void EnterWake(const std::string& contender, Start start) {
  for (const int sleepers : {1, 32}) {
    const Row row = {.table = "Waking a SleepFor",
                     .name = absl::StrCat(sleepers, " at once"),
                     .items = sleepers,
                     .measures_itself = true};
    Enter(row, contender, [=](benchmark::State& state) {
      while (state.KeepRunning()) {
        std::vector<Seconds> times(21);
        for (Seconds& time : times) {
          std::vector<Clock::time_point> woke(sleepers);
          Tally to_wake(sleepers);
          Tally to_stay(1);  // Or their exits would be timed too.
          std::vector<decltype(start(std::function<void()>()))> threads;
          threads.reserve(sleepers);
          for (Clock::time_point& when : woke) {
            threads.push_back(start([&] {
              when = Clock::now();
              to_wake.Count();
              to_stay.Wait();
            }));
          }
          std::this_thread::sleep_for(std::chrono::milliseconds(2));
          const Clock::time_point asked = Clock::now();
          for (auto& thread : threads) thread.RequestStop();
          to_wake.Wait();
          time = std::ranges::max(woke) - asked;
          to_stay.Count();
        }
        std::ranges::sort(times);
        state.SetIterationTime(times[times.size() / 2].count());
      }
    });
  }
}

struct StandardThread {
  void RequestStop() { thread.request_stop(); }
  std::jthread thread;
};

const Entries entries([] {
  EnterFlatGroups<Pool>("weft", Flat, [](Pool& pool, int tasks, int rounds) {
    pool.RunAndWait([&] {
      for (int i = 0; i < rounds; ++i) Flat(pool, tasks);
    });
  });
  EnterGroupTree<Pool>("weft", [](Pool& pool) {
    pool.RunAndWait([&] {
      Group tasks{TaskGroup(*pool.pool)};
      GrowTree(tasks, kTreeDepth, [] {});
      return tasks.group.Join();
    });
  });
  EnterGroupRecursion<Pool>("weft", [](Pool& pool) {
    pool.RunAndWait(
        [&] { ABSL_CHECK_EQ(Fork(*pool.pool, kForkDepth), 1 << kForkDepth); });
  });

  EnterChains<Pool>("weft", [](Pool& pool, int links) {
    Future<int> last = Must(pool.pool->Submit([] { return 0; }));
    for (int i = 0; i < links; ++i) {
      last = std::move(last).Then(*pool.pool,
                                  [](absl::StatusOr<int> n) { return *n + 1; });
    }
    return Must(last.Get());
  });
  EnterGathers<Pool>("weft", [](Pool& pool, int count) {
    std::vector<Future<int>> futures(count);
    for (int i = 0; i < count; ++i) {
      futures[i] = Must(pool.pool->Submit([i] { return i; }));
    }
    return Must(WhenAll(std::move(futures)).Get()).back();
  });

  EnterTimers<Timers>("weft");
  EnterHops<Pools>("weft", [](Pools& pools, int count, Hop hop) {
    const int at_once = hop == Hop::kManyAtOnce ? kCoroutinesAtOnce : 1;
    std::vector<Future<>> futures(at_once);
    for (Future<>& future : futures) future = Hops(pools, count / at_once, hop);
    ABSL_CHECK_OK(WhenAll(std::move(futures)).Get());
  });

  EnterWake("weft", [](std::function<void()> on_wake) {
    return Must(Spawn([on_wake = std::move(on_wake)] {
      SleepFor(absl::Hours(1)).IgnoreError();
      on_wake();
    }));
  });
  EnterWake("std::condition_variable_any", [](std::function<void()> on_wake) {
    return StandardThread{std::jthread([on_wake = std::move(on_wake)](
                                           std::stop_token stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_for(
          lock, std::move(stop), std::chrono::hours(1), [] { return false; });
      on_wake();
    })};
  });
});

}  // namespace
}  // namespace weft::race
