#include <taskflow/taskflow.hpp>
#include <utility>
#include <vector>

#include "tools/benchmarks/compose.h"
#include "tools/benchmarks/peers.h"

namespace weft::race {
namespace {

struct Taskflow : WithoutContext {
  explicit Taskflow(int workers) : executor(workers) {}
  void Post(auto task) { executor.silent_async(std::move(task)); }
  void RoundTrip() {
    executor.async([] {}).get();
  }
  tf::Executor executor;
};

int Fork(tf::Executor& executor, int depth) {  // NOLINT(misc-no-recursion)
  if (depth == 0) return 1;
  int half = 0;
  tf::TaskGroup group = executor.task_group();
  group.silent_async([&, depth] { half = Fork(executor, depth - 1); });
  const int other = Fork(executor, depth - 1);
  group.corun();
  return half + other;
}

const Entries entries([] {
  EnterPool<Taskflow>("Taskflow");
  EnterTree<Taskflow>("Taskflow", [](Taskflow& pool) {
    GrowTree(pool, kTreeDepth, [] {});
    pool.executor.wait_for_all();
  });
  EnterForkJoin<Taskflow>("Taskflow", [](Taskflow& pool) {
    auto root =
        pool.executor.async([&] { return Fork(pool.executor, kForkDepth); });
    ABSL_CHECK_EQ(root.get(), 1 << kForkDepth);
  });

  // Its tasks pass on no values, so these share a variable.
  EnterChains<Taskflow>("Taskflow", [](Taskflow& pool, int links) {
    int value = 0;
    const auto step = [&value] { ++value; };
    tf::AsyncTask last = pool.executor.silent_dependent_async([] {});
    for (int i = 1; i < links; ++i) {
      last = pool.executor.silent_dependent_async(step, last);
    }
    pool.executor.dependent_async(step, last).second.get();
    return value;
  });
  EnterGathers<Taskflow>("Taskflow", [](Taskflow& pool, int count) {
    std::vector<int> values(count);
    std::vector<tf::AsyncTask> tasks(count);
    for (int i = 0; i < count; ++i) {
      tasks[i] =
          pool.executor.silent_dependent_async([&, i] { values[i] = i; });
    }
    pool.executor.dependent_async([] {}, tasks.begin(), tasks.end())
        .second.get();
    return values.back();
  });
});

}  // namespace
}  // namespace weft::race
