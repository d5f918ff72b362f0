#include <cstdint>

#include "tools/benchmarks/parallel.h"
#include "tools/benchmarks/race.h"

namespace weft::race {
namespace {

struct Tasks {
  explicit Tasks(int count) : threads(count) {}

  void Inside(auto f) const {
#pragma omp parallel num_threads(threads)
#pragma omp single
    f();
  }
  static void Invoke(auto&& f, auto&& g) {
#pragma omp task default(shared)
    g();
    f();
#pragma omp taskwait
  }
  static void Spread(int64_t n, auto f) {
#pragma omp taskloop default(shared) grainsize(1)
    for (int64_t i = 0; i < n; ++i) f(i);
  }

  int threads;
};

// OpenMP has no tasks of a pool to call a loop from, and runs a nested loop on
// one thread.
template <bool kIsDynamic>
struct Loops {
  explicit Loops(int count) : threads(count) {}

  static void Inside(auto f) { f(); }
  void For(int64_t n, auto f) const {
    if constexpr (kIsDynamic) {
      const int64_t chunk = 1 + n / (int64_t{16} * threads);
#pragma omp parallel for num_threads(threads) schedule(dynamic, chunk) \
    firstprivate(f)
      for (int64_t i = 0; i < n; ++i) f(i);
    } else {
#pragma omp parallel for num_threads(threads) schedule(static) firstprivate(f)
      for (int64_t i = 0; i < n; ++i) f(i);
    }
  }
  uint32_t Sum(int64_t n, auto f) const {
    uint32_t sum = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : sum)
    for (int64_t i = 0; i < n; ++i) sum += f(i);
    return sum;
  }

  int threads;
};

const Entries entries([] {
  EnterForks<Tasks>("OpenMP");
  EnterLoops<Loops<false>>("OpenMP");
  EnterLoops<Loops<true>>("OpenMP, dynamic");
});

}  // namespace
}  // namespace weft::race
