#ifndef WEFT_TOOLS_BENCHMARKS_LOAD_H_
#define WEFT_TOOLS_BENCHMARKS_LOAD_H_

#include <stop_token>
#include <thread>
#include <vector>

#include "weft/test/os.h"

namespace weft::race {

// Keeps every CPU busy while it is alive. Waits that spin or yield can lose
// badly to threads that never do either.
class Load {
 public:
  // The least time worth measuring for, since the scheduler's ticks are long.
  static constexpr double kSeconds = 0.3;

  Load() {
    // Left to itself, Linux often puts two on one CPU and leaves another idle.
    for (const int cpu : test::OsAffinity()) {
      hogs_.emplace_back([cpu](std::stop_token stop) {
        test::OsPin(cpu);
        while (!stop.stop_requested()) {
        }
      });
    }
  }

 private:
  std::vector<std::jthread> hogs_;
};

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_LOAD_H_
