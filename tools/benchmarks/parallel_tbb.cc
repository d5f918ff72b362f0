#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

#include <cstdint>
#include <functional>

#include "tools/benchmarks/parallel.h"
#include "tools/benchmarks/race.h"

namespace weft::race {
namespace {

using Range = tbb::blocked_range<int64_t>;

// The caller is one of the threads. With one for each CPU it is quickest to use
// the default arena, and not enter any.
struct Team {
  explicit Team(int threads)
      : limit(tbb::global_control::max_allowed_parallelism, threads) {}

  static void Inside(auto f) { f(); }
  static void Invoke(auto&& f, auto&& g) { tbb::parallel_invoke(f, g); }
  static void Spread(int64_t n, auto f) { For(n, f); }
  static void For(int64_t n, auto f) {
    tbb::parallel_for(Range(0, n), [f](const Range& range) {
      for (int64_t i = range.begin(), end = range.end(); i < end; ++i) f(i);
    });
  }
  static uint32_t Sum(int64_t n, auto f) {
    const auto add = [f](const Range& range, uint32_t sum) {
      for (int64_t i = range.begin(), end = range.end(); i < end; ++i)
        sum += f(i);
      return sum;
    };
    return tbb::parallel_reduce(Range(0, n), uint32_t{0}, add, std::plus());
  }

  tbb::global_control limit;
};

const Entries entries([] {
  EnterForks<Team>("oneTBB");
  EnterLoops<Team>("oneTBB");
});

}  // namespace
}  // namespace weft::race
