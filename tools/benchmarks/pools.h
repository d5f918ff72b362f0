// The races of pools and loops, written once for every contender.
//
// A `Pool` is made from a number of workers. Post(f) has a worker run `f`, and
// RoundTrip() runs an empty task and waits for it in the library's own way.

#ifndef WEFT_TOOLS_BENCHMARKS_POOLS_H_
#define WEFT_TOOLS_BENCHMARKS_POOLS_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "benchmark/benchmark.h"
#include "tools/benchmarks/load.h"
#include "tools/benchmarks/race.h"

namespace weft::race {

// As many workers as CPUs, and many more.
inline std::array<int, 2> WorkerCounts() {
  const int cpus = static_cast<int>(std::thread::hardware_concurrency());
  return {cpus, 8 * cpus};
}

// From one worker to one for each CPU, and then far more.
inline std::set<int> SweptWorkerCounts() {
  const int cpus = WorkerCounts().front();
  std::set<int> counts = {cpus, 16, 64, 256};
  for (int count = 1; count < cpus; count *= 2) counts.insert(count);
  return counts;
}

// Tells the timed thread when all of a round's tasks have run.
class Tally {
 public:
  explicit Tally(int count) : left_(count) {}
  void Count() {
    if (left_.fetch_sub(1, std::memory_order_acq_rel) == 1) done_.Notify();
  }
  void Wait() { done_.WaitForNotification(); }

 private:
  alignas(64) std::atomic<int> left_;
  alignas(64) absl::Notification done_;
};

template <typename Pool>
struct UnderLoad : Pool {
  using Pool::Pool;
  Load load;
};

// Calls `round(pool)` again and again on one pool.
template <typename Pool, typename Round>
void EnterPoolRound(Row row, const std::string& contender, int workers,
                    Round round) {
  if (requires(Pool pool) { pool.load; }) row.min_seconds = Load::kSeconds;
  Enter(row, contender, [=](benchmark::State& state) {
    Pool pool(workers);
    Time(state, [&] { round(pool); });
  });
}

template <typename Pool, size_t kCaptureBytes>
void EnterStream(const std::string& table, const std::string& prefix,
                 const std::string& contender, int workers, int producers) {
  constexpr int kTasks = 40'000;
  const Row row = {table,
                   absl::StrCat(prefix, producers,
                                producers == 1 ? " producer, " : " producers, ",
                                kCaptureBytes, "-byte captures"),
                   kTasks};
  EnterPoolRound<Pool>(row, contender, workers, [producers](Pool& pool) {
    Tally tally(kTasks);
    const auto produce = [&] {
      [[maybe_unused]] const auto request = Pool::BeginRequest();
      std::array<char, kCaptureBytes - sizeof(void*)> payload = {};
      for (int i = 0; i < kTasks / producers; ++i) {
        pool.Post([&tally, payload] {
          char last = payload.back();
          benchmark::DoNotOptimize(last);
          tally.Count();
        });
      }
    };
    std::vector<std::jthread> others(producers - 1);
    for (std::jthread& other : others) other = std::jthread(produce);
    produce();
    tally.Wait();
  });
}

// One copy for all contenders, since its speed depends on its address.
void CountTo(int steps);

template <typename Pool, int kSteps>
void EnterBurst(const std::string& table, const std::string& name,
                const std::string& contender, int workers) {
  constexpr int kTasks = 7;
  EnterPoolRound<Pool>(
      {table, name, kTasks}, contender, workers, [](Pool& pool) {
        [[maybe_unused]] const auto request = Pool::BeginRequest();
        Tally tally(kTasks);
        for (int i = 0; i < kTasks; ++i) {
          pool.Post([&tally] {
            if (kSteps > 0) CountTo(kSteps);
            tally.Count();
          });
        }
        tally.Wait();
      });
}

template <typename Pool>
void EnterOutside(const std::string& table, const std::string& prefix,
                  const std::string& contender, int workers) {
  constexpr int kTrips = 100;
  EnterPoolRound<Pool>({table, prefix + "submit and wait", kTrips}, contender,
                       workers, [](Pool& pool) {
                         [[maybe_unused]] const auto request =
                             Pool::BeginRequest();
                         for (int i = 0; i < kTrips; ++i) pool.RoundTrip();
                       });
  EnterBurst<Pool, 0>(table, prefix + "submit 7 and wait", contender, workers);
  for (const int producers : {1, 4}) {
    EnterStream<Pool, 16>(table, prefix, contender, workers, producers);
    EnterStream<Pool, 256>(table, prefix, contender, workers, producers);
  }
}

template <typename Pool>
void EnterPool(const std::string& contender) {
  EnterOutside<UnderLoad<Pool>>("With every CPU busy", "pool: ", contender,
                                WorkerCounts().front());
  for (const int workers : WorkerCounts()) {
    const std::string table = "Pool, work from outside";
    const std::string prefix = absl::StrCat(workers, " workers: ");
    EnterOutside<Pool>(table, prefix, contender, workers);
    EnterBurst<Pool, 100'000>(table, prefix + "submit 7 that compute and wait",
                              contender, workers);
  }
  for (const int workers : SweptWorkerCounts()) {
    EnterStream<Pool, 16>("Scaling", absl::StrCat(workers, " workers: "),
                          contender, workers, 1);
  }
}

template <typename Loop>
void EnterLoop(const std::string& contender) {
  EnterOutside<Loop>("RunLoop", "", contender, 1);
  EnterOutside<UnderLoad<Loop>>("With every CPU busy", "loop: ", contender, 1);
}

// Each task of a binary tree submits two more, and nobody waits but the root.
constexpr int kTreeDepth = 15;
// Each task submits one half of its work, does the other, and waits.
constexpr int kForkDepth = 16;

template <typename Pool, typename Round>
void EnterNested(const std::string& name, int tasks,
                 const std::string& contender, Round round) {
  for (const int workers : WorkerCounts()) {
    EnterPoolRound<Pool>({"Pool, tasks that submit tasks",
                          absl::StrCat(workers, " workers: ", name), tasks},
                         contender, workers, round);
  }
  for (const int workers : SweptWorkerCounts()) {
    EnterPoolRound<Pool>(
        {"Scaling", absl::StrCat(workers, " workers: ", name), tasks},
        contender, workers, round);
  }
}

template <typename Pool, typename Round>
void EnterTree(const std::string& contender, Round round) {
  EnterNested<Pool>("fan-out", (2 << kTreeDepth) - 1, contender, round);
}

template <typename Pool, typename Round>
void EnterForkJoin(const std::string& contender, Round round) {
  EnterNested<Pool>("fork and join", 1 << kForkDepth, contender, round);
}

// Where the library can wait until it is idle, `leaf` does nothing.
template <typename Pool, typename Leaf>
void GrowTree(Pool& pool, int depth, Leaf leaf) {  // NOLINT(misc-no-recursion)
  pool.Post([&pool, depth, leaf] {
    if (depth == 0) return leaf();
    GrowTree(pool, depth - 1, leaf);
    GrowTree(pool, depth - 1, leaf);
  });
}

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_POOLS_H_
