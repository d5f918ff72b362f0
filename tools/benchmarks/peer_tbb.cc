#include <tbb/enumerable_thread_specific.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>
#include <tbb/version.h>

#include <utility>

#include "tools/benchmarks/compose.h"
#include "tools/benchmarks/peers.h"
#include "tools/benchmarks/values.h"

namespace weft::race {
namespace {

static_assert(TBB_VERSION_MAJOR >= 2023, "found an older oneTBB first");

// Every slot is a worker's, so that tasks run on the pool and not on the
// caller.
struct Tbb : WithoutContext {
  explicit Tbb(int workers)
      : limit(tbb::global_control::max_allowed_parallelism, workers + 1),
        arena(workers, 0) {}
  void Post(auto task) { arena.enqueue(std::move(task)); }
  void RoundTrip() { PostAndWait(*this); }
  void RunAndWait(auto root) {
    Tally tally(1);
    Post([&] { root(), tally.Count(); });
    tally.Wait();
  }
  tbb::global_control limit;
  tbb::task_arena arena;
};

// Within a task, a task_group is far quicker than enqueue.
struct Group {
  void Post(auto task) { group.run(std::move(task)); }
  tbb::task_group group;
};

int Fork(int depth) {  // NOLINT(misc-no-recursion)
  if (depth == 0) return 1;
  int half = 0;
  tbb::task_group group;
  group.run([&half, depth] { half = Fork(depth - 1); });
  const int other = Fork(depth - 1);
  group.wait();
  return half + other;
}

const Entries entries([] {
  const auto local = [](auto& values) { return &values.local(); };
  EnterLocalReads<tbb::enumerable_thread_specific<int>>("oneTBB", local);
  EnterLocalReads<tbb::enumerable_thread_specific<
      int, tbb::cache_aligned_allocator<int>, tbb::ets_key_per_instance>>(
      "oneTBB with keys", local);
  EnterPool<Tbb>("oneTBB");
  EnterTree<Tbb>("oneTBB", [](Tbb& pool) {
    pool.RunAndWait([] {
      Group tasks;
      GrowTree(tasks, kTreeDepth, [] {});
      tasks.group.wait();
    });
  });
  EnterForkJoin<Tbb>("oneTBB", [](Tbb& pool) {
    pool.RunAndWait([] { ABSL_CHECK_EQ(Fork(kForkDepth), 1 << kForkDepth); });
  });

  const auto flat = [](int tasks) {
    tbb::task_group group;
    for (int i = 0; i < tasks; ++i) group.run([] {});
    group.wait();
  };
  // From outside, its best is to have the caller run tasks too.
  EnterFlatGroups<Tbb>(
      "oneTBB", [=](Tbb&, int tasks) { flat(tasks); },
      [=](Tbb& pool, int tasks, int rounds) {
        pool.RunAndWait([=] {
          for (int i = 0; i < rounds; ++i) flat(tasks);
        });
      });
  EnterGroupTree<Tbb>("oneTBB", [](Tbb& pool) {
    pool.RunAndWait([] {
      Group tasks;
      GrowTree(tasks, kTreeDepth, [] {});
      tasks.group.wait();
    });
  });
  EnterGroupRecursion<Tbb>("oneTBB", [](Tbb& pool) {
    pool.RunAndWait([] { ABSL_CHECK_EQ(Fork(kForkDepth), 1 << kForkDepth); });
  });
});

}  // namespace
}  // namespace weft::race
