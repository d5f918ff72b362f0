#include <taskflow/taskflow.hpp>
#include <utility>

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
});

}  // namespace
}  // namespace weft::race
