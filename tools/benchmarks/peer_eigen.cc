#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>

#include "tools/benchmarks/peers.h"

namespace weft::race {
namespace {

// When a queue of 1,024 is full, its producer runs the task itself.
struct EigenPool : WithoutContext {
  explicit EigenPool(int workers) : pool(workers, /*allow_spinning=*/true) {}
  void Post(auto task) { pool.Schedule(std::move(task)); }
  void RoundTrip() { PostAndWait(*this); }
  Eigen::ThreadPool pool;
};

const Entries entries([] {
  EnterPool<EigenPool>("Eigen");
  EnterCountedTree<EigenPool>("Eigen");
});

}  // namespace
}  // namespace weft::race
