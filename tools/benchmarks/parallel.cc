// weft's fork-join and loops. They carry a context, and can be stopped.

#include "tools/benchmarks/parallel.h"

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>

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

const Entries entries([] {
  EnterForks<Team>("weft");
  EnterLoops<Team>("weft");
});

}  // namespace
}  // namespace weft::race
