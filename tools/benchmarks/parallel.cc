// weft's fork-join and loops. They carry a context, and can be stopped.

#include "tools/benchmarks/parallel.h"

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "tools/benchmarks/race.h"
#include "weft/context.h"
#include "weft/parallel.h"

namespace weft::race {
namespace {

constinit const ContextLocal<int> request_id;

struct Team {
  explicit Team(int threads)
      : pool(Must(ThreadPool::Create({.threads = threads}))) {}

  void Inside(auto f) const { ABSL_CHECK_OK(Must(pool->Submit(f)).Get()); }
  void Invoke(auto&& f, auto&& g) const { Check(ParallelInvoke(*pool, f, g)); }
  void Spread(int64_t n, auto f) const { For(n, f); }
  void For(int64_t n, auto f) const { Check(ParallelFor(*pool, 0, n, f)); }
  uint32_t Sum(int64_t n, auto f) const {
    return Must(ParallelReduce(*pool, 0, n, 0, f, std::plus()));
  }
  static void Check(const absl::Status& status) {
    if (!status.ok()) std::abort();
  }

  ContextBinding request = request_id.Bind(17);
  std::unique_ptr<ThreadPool> pool;
};

// Only a loop that has been vectorised can keep up with the plain one.
void EnterVectorising(int n) {
  const Row row = {"ParallelFor on one worker", absl::StrCat(n, " light"), 1};
  const auto items = std::make_shared<std::vector<float>>(n);
  const auto body = [x = items->data()](int64_t i) { x[i] = x[i] * 0.5F + 1; };
  Enter(row, "weft", [items, body, n](benchmark::State& state) {
    const Team team(1);
    team.Inside([&] { Time(state, [&] { team.For(n, body); }); });
  });
  EnterRound(row, "a plain, vectorised loop", [body, n] {
    for (int64_t i = 0; i < n; ++i) body(i);
    benchmark::ClobberMemory();
  });
}

const Entries entries([] {
  for (const int n : {4096, 200'000}) EnterVectorising(n);
  EnterForks<Team>("weft");
  EnterLoops<Team>("weft");
});

}  // namespace
}  // namespace weft::race
