// The races of groups, continuations, timers and coroutines. Each contender
// gives the round, since no two libraries spell these alike.

#ifndef WEFT_TOOLS_BENCHMARKS_COMPOSE_H_
#define WEFT_TOOLS_BENCHMARKS_COMPOSE_H_

#include <algorithm>
#include <chrono>
#include <random>
#include <string>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "tools/benchmarks/pool_latency.h"
#include "tools/benchmarks/pools.h"
#include "tools/benchmarks/race.h"

namespace weft::race {

template <typename Pool, typename Round>
void EnterOnAllCpus(const Row& row, const std::string& contender, Round round) {
  EnterPoolRound<Pool>(row, contender, WorkerCounts().front(), round);
}

// `outside(pool, tasks)` runs one group of empty tasks. `inside(pool, tasks,
// rounds)` runs several in turn, from a task.
template <typename Pool, typename Outside, typename Inside>
void EnterFlatGroups(const std::string& contender, Outside outside,
                     Inside inside) {
  for (const int tasks : {6, 300, 50'000}) {
    EnterOnAllCpus<Pool>(
        {"TaskGroup", absl::StrCat(tasks, " tasks, from outside"), tasks},
        contender, [=](Pool& pool) { outside(pool, tasks); });
    const int rounds = 50'000 / tasks;
    EnterOnAllCpus<Pool>(
        {"TaskGroup", absl::StrCat(tasks, " tasks, from a task"),
         tasks * rounds},
        contender, [=](Pool& pool) { inside(pool, tasks, rounds); });
  }
}

template <typename Pool, typename Round>
void EnterGroupTree(const std::string& contender, Round round) {
  EnterOnAllCpus<Pool>(
      {"TaskGroup", "tasks that add more", (2 << kTreeDepth) - 1}, contender,
      round);
}

template <typename Pool, typename Round>
void EnterGroupRecursion(const std::string& contender, Round round) {
  EnterOnAllCpus<Pool>({"TaskGroup", "a group at each fork", 1 << kForkDepth},
                       contender, round);
}

// `round(pool, links)` builds a chain that counts them, and returns the count.
template <typename Pool, typename Round>
void EnterChains(const std::string& contender, Round round) {
  for (const int links : {3, 100, 5000}) {
    EnterOnAllCpus<Pool>(
        {"Then and WhenAll", absl::StrCat("a chain of ", links), links},
        contender,
        [=](Pool& pool) { ABSL_CHECK_EQ(round(pool, links), links); });
  }
}

// `round(pool, count)` gathers each task's number, and returns the last.
template <typename Pool, typename Round>
void EnterGathers(const std::string& contender, Round round) {
  for (const int count : {3, 100, 20'000}) {
    EnterOnAllCpus<Pool>(
        {"Then and WhenAll", absl::StrCat("all of ", count), count}, contender,
        [=](Pool& pool) { ABSL_CHECK_EQ(round(pool, count), count - 1); });
  }
}

// `Timers` has a pool with one worker. Add(delay, f) gives a handle, Cancel
// takes one, and Settle waits until what was cancelled has been freed.
template <typename Timers>
void EnterTimers(const std::string& contender) {
  for (const int pending : {1, 1000, 300'000}) {
    const int rounds = std::max(1000 / pending, 1);
    EnterPoolRound<Timers>(
        {"Timers", absl::StrCat("add and cancel, ", pending, " at a time"),
         pending * rounds},
        contender, 1, [=](Timers& timers) {
          std::minstd_rand random(1);
          std::vector<typename Timers::Handle> handles;
          handles.reserve(pending);
          for (int round = 0; round < rounds; ++round) {
            for (int i = 0; i < pending; ++i) {
              const std::chrono::milliseconds delay(60'000 + random() % 60'000);
              handles.push_back(timers.Add(delay, [] {}));
            }
            for (auto& handle : handles) timers.Cancel(handle);
            handles.clear();
          }
          timers.Settle();
        });
  }
  for (const int count : {200, 20'000}) {
    const Row row = {.table = "Timers",
                     .name = absl::StrCat("99th percentile of lateness, ",
                                          count, " in 0.2 s"),
                     .items = 1,
                     .measures_itself = true};
    Enter(row, contender, [count](benchmark::State& state) {
      Timers timers(1);
      while (state.KeepRunning()) {
        std::vector<Seconds> lateness(count);
        std::vector<typename Timers::Handle> handles;
        handles.reserve(count);
        Tally tally(count);
        const auto first = Clock::now() + std::chrono::milliseconds(30);
        for (int i = 0; i < count; ++i) {
          const auto due =
              first + std::chrono::microseconds(200'000 / count * i);
          handles.push_back(timers.Add(due - Clock::now(), [&, i, due] {
            lateness[i] = Clock::now() - due;
            tally.Count();
          }));
        }
        tally.Wait();
        std::ranges::sort(lateness);
        state.SetIterationTime(lateness[count * 99 / 100].count());
      }
    });
  }
}

// Each contender has two pools of one worker. `round(pools, count, kind)` runs
// coroutines that between them do that `count` times.
enum class Hop { kSamePool, kOtherPool, kManyAtOnce, kCall };
constexpr int kCoroutinesAtOnce = 1000;

template <typename Pools, typename Round>
void EnterHops(const std::string& contender, Round round) {
  const auto enter = [&](const char* name, int count, Hop hop) {
    EnterPoolRound<Pools>({"Coroutines", name, count}, contender, 1,
                          [=](Pools& pools) { round(pools, count, hop); });
  };
  enter("a hop to the same pool", 20'000, Hop::kSamePool);
  enter("the same, 1000 coroutines at once", 20'000, Hop::kManyAtOnce);
  enter("work on another pool, and back", 500, Hop::kOtherPool);
  enter("calling one that does not suspend", 20'000, Hop::kCall);
}

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_COMPOSE_H_
