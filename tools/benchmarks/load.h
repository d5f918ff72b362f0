#ifndef WEFT_TOOLS_BENCHMARKS_LOAD_H_
#define WEFT_TOOLS_BENCHMARKS_LOAD_H_

#include <stop_token>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "absl/time/time.h"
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
    // Linux takes this long to count them as load. Until then a start can be
    // twenty times as quick, and a short repetition would see nothing else.
    absl::SleepFor(absl::Milliseconds(150));
  }

 private:
  std::vector<std::jthread> hogs_;
};

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_LOAD_H_
