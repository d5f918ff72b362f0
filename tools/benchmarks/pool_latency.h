// Races of how soon a pool's tasks start, and of what a quiet pool costs.

#ifndef WEFT_TOOLS_BENCHMARKS_POOL_LATENCY_H_
#define WEFT_TOOLS_BENCHMARKS_POOL_LATENCY_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "benchmark/benchmark.h"
#include "tools/benchmarks/pools.h"
#include "tools/benchmarks/race.h"

namespace weft::race {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// `measure(pool)` gives the row's figure, once for each repetition.
template <typename Pool, typename Measure>
void EnterMeasured(const std::string& name, const std::string& contender,
                   int workers, Measure measure) {
  Enter(
      {.table = "Pool, waits and quiet use",
       .name = name,
       .items = 1,
       .measures_itself = true},
      contender, [=](benchmark::State& state) {
        Pool pool(workers);
        std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Asleep.
        while (state.KeepRunning())
          state.SetIterationTime(measure(pool).count());
      });
}

// Until as many tasks as workers have all started. They then compute or sleep.
template <typename Pool>
Seconds RampUp(Pool& pool, int workers, bool computes) {
  std::atomic<int> started = 0;
  Tally to_start(workers);
  Tally to_end(workers);
  Clock::time_point last;
  const Clock::time_point first = Clock::now();
  for (int i = 0; i < workers; ++i) {
    pool.Post([&] {
      if (++started == workers) last = Clock::now();
      to_start.Count();
      if (!computes) to_start.Wait();
      while (started < workers) {
      }
      to_end.Count();
    });
  }
  to_end.Wait();
  return last - first;
}

// Each worker has two jobs, which work in slices of about 100 µs and resubmit
// themselves, while a request comes from outside every 500 µs. The jobs end
// after the last request has been made, so a pool that starves requests scores
// that long.
template <typename Pool>
Seconds WaitUnderMixedLoad(Pool& pool, int workers) {
  constexpr int kRequests = 200;
  std::atomic<bool> is_over = false;
  Tally left(2 * workers + kRequests);
  const std::function<void()> job = [&] {
    CountTo(300'000);
    if (is_over) return left.Count();
    pool.Post([&job] { job(); });
  };
  for (int i = 0; i < 2 * workers; ++i) pool.Post([&job] { job(); });
  std::vector<Seconds> waits(kRequests);
  for (Seconds& wait : waits) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
    pool.Post([&, queued_at = Clock::now()] {
      wait = Clock::now() - queued_at;
      left.Count();
    });
  }
  is_over = true;
  left.Wait();
  std::ranges::sort(waits);
  return waits[kRequests * 99 / 100 - 1];
}

// The whole process's CPU time for each task, with its producer's sleep.
template <typename Pool>
Seconds CpuPerRareTask(Pool& pool) {
  constexpr int kTasks = 200;
  std::clock_t start = 0;
  for (int i = -kTasks / 2; i < kTasks; ++i) {
    if (i == 0) start = std::clock();  // After the pool has adapted.
    pool.Post([] {});
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return Seconds(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC /
                 kTasks);
}

template <typename Pool>
void EnterLatency(const std::string& contender) {
  for (const bool computes : {false, true}) {
    EnterMeasured<Pool>(
        computes ? "ramp-up to 64 that compute" : "ramp-up to 64 that block",
        contender, 64, [=](Pool& pool) { return RampUp(pool, 64, computes); });
  }
  const int cpus = WorkerCounts().front();
  EnterMeasured<Pool>(
      "99th percentile of the wait, mixed load", contender, cpus,
      [=](Pool& pool) { return WaitUnderMixedLoad(pool, cpus); });
  EnterMeasured<Pool>("CPU for one task a millisecond", contender, cpus,
                      CpuPerRareTask<Pool>);
}

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_POOL_LATENCY_H_
