// weft's pool and loop. Every task carries a context, and workers are reset.

#include "tools/benchmarks/pools.h"

#include <memory>
#include <utility>

#include "absl/base/attributes.h"
#include "tools/benchmarks/pool_latency.h"
#include "tools/benchmarks/race.h"
#include "weft/context.h"
#include "weft/synchronization_context.h"
#include "weft/thread_pool.h"

namespace weft::race {
namespace {

constinit const ContextLocal<int> request_id;

struct WithContext {
  static ContextBinding BeginRequest() { return request_id.Bind(17); }
};

struct Pool : WithContext {
  explicit Pool(int workers)
      : pool(Must(ThreadPool::Create({.threads = workers}))) {}
  void Post(auto task) { ABSL_CHECK_OK(pool->Schedule(std::move(task))); }
  void RoundTrip() const {
    ABSL_CHECK_OK(Must(pool->Submit([] {})).Get());
  }
  std::unique_ptr<ThreadPool> pool;
};

struct Loop : WithContext {
  explicit Loop(int /*workers*/) { ABSL_CHECK_OK(loop.Start()); }
  void Post(auto task) { ABSL_CHECK_OK(loop.Post(std::move(task))); }
  void RoundTrip() {
    ABSL_CHECK_OK(loop.Send([] {}));
  }
  RunLoop loop;
};

int Fork(ThreadPool* pool, int depth) {  // NOLINT(misc-no-recursion)
  if (depth == 0) return 1;
  Future<int> half = Must(pool->Submit([=] { return Fork(pool, depth - 1); }));
  const int other = Fork(pool, depth - 1);
  return Must(half.Get()) + other;
}

const Entries entries([] {
  EnterPool<Pool>("weft");
  EnterTree<Pool>("weft", [](Pool& pool) {
    const auto request = Pool::BeginRequest();
    GrowTree(pool, kTreeDepth, [] {});
    pool.pool->Wait();
  });
  EnterForkJoin<Pool>("weft", [](Pool& pool) {
    const auto request = Pool::BeginRequest();
    auto root = Must(pool.pool->Submit(Fork, pool.pool.get(), kForkDepth));
    ABSL_CHECK_EQ(Must(root.Get()), 1 << kForkDepth);
  });
  EnterLatency<Pool>("weft");
  EnterLoop<Loop>("weft");
});

}  // namespace

ABSL_ATTRIBUTE_NOINLINE void CountTo(int steps) {
  for (int step = 0; step < steps; ++step) benchmark::DoNotOptimize(step);
}

}  // namespace weft::race
