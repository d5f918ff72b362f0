// The races of fork-join and parallel loops, written once for every contender.
//
// A `Team` is made from a number of threads, and has these:
//
//   Inside(f)      Calls `f` on the team, as a task would be.
//   Invoke(f, g)   Inside, calls both.
//   Spread(n, f)   Inside, calls each f(i) as a part of its own.
//   For(n, f)      Calls each f(i), with the library's default partitioning.
//   Sum(n, f)      Adds up each f(i).

#ifndef WEFT_TOOLS_BENCHMARKS_PARALLEL_H_
#define WEFT_TOOLS_BENCHMARKS_PARALLEL_H_

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "tools/benchmarks/pool_latency.h"
#include "tools/benchmarks/pools.h"
#include "tools/benchmarks/race.h"

namespace weft::race {

// NOLINTBEGIN(misc-no-recursion)

template <typename Team>
int Fibonacci(Team& team, int n) {
  if (n < 2) return n;
  int a = 0;
  int b = 0;
  team.Invoke([&team, &a, n] { a = Fibonacci(team, n - 1); },
              [&team, &b, n] { b = Fibonacci(team, n - 2); });
  return a + b;
}

// Each node has ten children, and each leaf is its own number.
template <typename Team>
int64_t Skynet(Team& team, int64_t first, int64_t leaves) {
  if (leaves == 1) return first;
  std::array<int64_t, 10> sums = {};
  team.Spread(10, [&](int64_t i) {
    sums[i] = Skynet(team, first + i * (leaves / 10), leaves / 10);
  });
  return std::accumulate(sums.begin(), sums.end(), int64_t{0});
}

// The arguments are the columns that queens above attack: straight, and
// slanting.
template <typename Team>
int Queens(Team& team, unsigned down, unsigned left, unsigned right) {
  constexpr int kSize = 10;
  if (down == (1U << kSize) - 1) return 1;
  std::array<unsigned, kSize> free = {};
  int count = 0;
  for (unsigned bit = 1; bit < 1U << kSize; bit <<= 1) {
    if (((down | left | right) & bit) == 0) free[count++] = bit;
  }
  if (count == 0) return 0;
  std::array<int, kSize> ways = {};
  team.Spread(count, [&](int64_t i) {
    ways[i] = Queens(team, down | free[i], (left | free[i]) << 1,
                     (right | free[i]) >> 1);
  });
  return std::accumulate(ways.begin(), ways.end(), 0);
}

// One side of each fork gets anything up to a quarter of the leaves.
template <typename Team>
int Unbalanced(Team& team, uint32_t leaves) {
  if (leaves == 1) return 1;
  const uint32_t hash = leaves * 2654435761U >> 8;
  const uint32_t few = 1 + hash % std::max(leaves / 4, 1U);
  const uint32_t first = hash % 3 == 0 ? few : leaves - few;
  int a = 0;
  int b = 0;
  team.Invoke([&] { a = Unbalanced(team, first); },
              [&] { b = Unbalanced(team, leaves - first); });
  return a + b;
}

template <typename Team>
void MergeSort(Team& team, int* items, int* spare, int size) {
  if (size <= 16) return std::sort(items, items + size);
  const int half = size / 2;
  team.Invoke(
      [&] { MergeSort(team, items, spare, half); },
      [&] { MergeSort(team, items + half, spare + half, size - half); });
  std::merge(items, items + half, items + half, items + size, spare);
  std::copy_n(spare, size, items);
}

// NOLINTEND(misc-no-recursion)

template <typename Team>
void EnterForks(const std::string& contender) {
  const int cpus = WorkerCounts().front();
  const auto enter = [&](const Row& row, int threads, auto work) {
    EnterPoolRound<Team>(row, contender, threads, [work](Team& team) {
      team.Inside([&] { work(team); });
    });
  };
  const char* const table = "ParallelInvoke";
  const auto fibonacci = [](Team& team) {
    ABSL_CHECK_EQ(Fibonacci(team, 27), 196418);
  };
  enter({table, "Fibonacci", 317810}, cpus, fibonacci);
  enter({table, "skynet", 111111}, cpus, [](Team& team) {
    ABSL_CHECK_EQ(Skynet(team, 0, 100'000), 4'999'950'000);
  });
  enter({table, "ten queens", 35538}, cpus,
        [](Team& team) { ABSL_CHECK_EQ(Queens(team, 0, 0, 0), 724); });
  enter({table, "an unbalanced tree", 200'000}, cpus,
        [](Team& team) { ABSL_CHECK_EQ(Unbalanced(team, 200'000), 200'000); });
  constexpr int kItems = 200'000;
  enter({table, "merge sort", kItems}, cpus, [](Team& team) {
    std::vector<int> items(2 * size_t{kItems});
    std::generate_n(items.begin(), kItems, std::minstd_rand());
    MergeSort(team, items.data(), &items[kItems], kItems);
  });
  for (const int threads : SweptWorkerCounts()) {
    enter(
        {"Scaling", absl::StrCat(threads, " workers: ParallelInvoke"), 317810},
        threads, fibonacci);
  }
}

// Figures are for a whole loop.
template <typename Team>
void EnterLoops(const std::string& contender) {
  const int cpus = WorkerCounts().front();
  const std::string table = "ParallelFor and ParallelReduce";
  using Loop = std::function<void(Team&)>;
  const auto light = [](int n) -> Loop {
    const auto items = std::make_shared<std::vector<float>>();
    return [=](Team& team) {
      items->resize(n);
      team.For(n, [x = items->data()](int64_t i) { x[i] = x[i] * 0.5F + 1; });
    };
  };
  const auto sum = [](int n) -> Loop {
    return [n](Team& team) {
      uint32_t total = team.Sum(n, [](int64_t i) {
        const auto low = static_cast<uint32_t>(i);
        return low ^ (low >> 3);
      });
      benchmark::DoNotOptimize(total);
    };
  };
  const auto heavy = [](int n) -> Loop {
    return [n](Team& team) { team.For(n, [](int64_t) { CountTo(2000); }); };
  };
  const std::pair<const char*, Loop> loops[] = {
      {"100 light", light(100)},
      {"4,096 light", light(4096)},
      {"70,000 light", light(70'000)},
      {"5 million light", light(5'000'000)},
      {"a sum of 700", sum(700)},
      {"a sum of 30,000", sum(30'000)},
      {"a sum of 100 million", sum(100'000'000)},
      {"100 heavy", heavy(100)},
      {"5,000 heavy", heavy(5000)},
      {"1,000 uneven",
       [](Team& team) {
         team.For(1000, [](int64_t i) { CountTo(i < 100 ? 20'000 : 100); });
       }},
      {"23,456 light", light(23'456)},
      {"a sum of 2.5 million", sum(2'500'000)},
      {"37 heavy", heavy(37)},
      {"300 sums of 300", [inner = sum(300)](Team& team) {
         team.For(300, [&](int64_t) { inner(team); });
       }}};
  for (const auto& [name, loop] : loops) {
    EnterPoolRound<Team>({table, absl::StrCat(name, ", from outside"), 1},
                         contender, cpus, loop);
    Enter({table, absl::StrCat(name, ", from a task"), 1}, contender,
          [cpus, run = loop](benchmark::State& state) {
            Team team(cpus);
            team.Inside([&] { Time(state, [&] { run(team); }); });
          });
  }
  for (const int which : {1, 7}) {
    const auto& [name, each] = loops[which];
    const Loop loop = each;
    EnterPoolRound<UnderLoad<Team>>(
        {table, absl::StrCat(name, ", every CPU busy"), 1}, contender, cpus,
        loop);
    Enter({.table = table,
           .name = absl::StrCat(name, ", workers asleep"),
           .items = 1,
           .measures_itself = true},
          contender, [=](benchmark::State& state) {
            Team team(cpus);
            loop(team);
            while (state.KeepRunning()) {
              std::this_thread::sleep_for(std::chrono::milliseconds(30));
              const Clock::time_point start = Clock::now();
              loop(team);
              state.SetIterationTime(Seconds(Clock::now() - start).count());
            }
          });
  }
  for (const int threads : SweptWorkerCounts()) {
    EnterPoolRound<Team>(
        {"Scaling", absl::StrCat(threads, " workers: ParallelFor"), 1},
        contender, threads, heavy(5000));
  }
}

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_PARALLEL_H_
