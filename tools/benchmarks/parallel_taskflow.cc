#include <cstdint>
#include <functional>
#include <optional>
#include <taskflow/algorithm/for_each.hpp>
#include <taskflow/algorithm/reduce.hpp>
#include <taskflow/taskflow.hpp>

#include "tools/benchmarks/parallel.h"
#include "tools/benchmarks/race.h"

namespace weft::race {
namespace {

using Range = tf::IndexRange<int64_t>;

struct Team {
  explicit Team(int threads) : executor(threads) {}

  void Inside(auto f) { executor.async(f).get(); }
  void Invoke(auto&& f, auto&& g) {
    tf::TaskGroup group = executor.task_group();
    group.silent_async(g);
    f();
    group.corun();
  }
  void Spread(int64_t n, auto f) {
    tf::TaskGroup group = executor.task_group();
    for (int64_t i = 1; i < n; ++i) group.silent_async([&f, i] { f(i); });
    f(0);
    group.corun();
  }
  void For(int64_t n, auto f) {
    tf::Taskflow flow;
    flow.for_each_by_index(Range(0, n, 1), [f](const Range& range) {
      for (int64_t i = range.begin(), end = range.end(); i < end; ++i) f(i);
    });
    Run(flow);
  }
  uint32_t Sum(int64_t n, auto f) {
    uint32_t total = 0;
    const auto add = [f](const Range& range, std::optional<uint32_t> before) {
      uint32_t sum = before.value_or(0);
      for (int64_t i = range.begin(), end = range.end(); i < end; ++i)
        sum += f(i);
      return sum;
    };
    tf::Taskflow flow;
    flow.reduce_by_index(Range(0, n, 1), total, add, std::plus());
    Run(flow);
    return total;
  }
  void Run(tf::Taskflow& flow) {
    executor.this_worker() != nullptr ? executor.corun(flow)
                                      : executor.run(flow).get();
  }

  tf::Executor executor;
};

const Entries entries([] {
  EnterForks<Team>("Taskflow");
  EnterLoops<Team>("Taskflow");
});

}  // namespace
}  // namespace weft::race
