// Races weft against its peers row by row, and prints the ratios.

#ifndef WEFT_TOOLS_BENCHMARKS_RACE_H_
#define WEFT_TOOLS_BENCHMARKS_RACE_H_

#include <functional>
#include <string>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/status/statusor.h"
#include "benchmark/benchmark.h"

namespace weft::race {

struct Row {
  std::string table;
  std::string name;
  int items;               // How many threads, tasks or calls one round has.
  double min_seconds = 0;  // For each repetition, if the default is too short.
  // A repetition is one round, which gives its figure by SetIterationTime.
  bool measures_itself = false;
};

// Enters `contender` in `row`. Ours is called "weft". `run` sets up, and then
// calls Time.
void Enter(const Row& row, const std::string& contender,
           std::function<void(benchmark::State&)> run);

// Times `round`, after running it once to warm up.
template <typename F>
void Time(benchmark::State& state, F round) {
  round();
  while (state.KeepRunning()) round();
}

// For a contender that needs no set-up.
template <typename F>
void EnterRound(const Row& row, const std::string& contender, F round) {
  Enter(row, contender,
        [round](benchmark::State& state) { Time(state, round); });
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  ABSL_CHECK_OK(result.status());
  return *std::move(result);
}

// Each file's entries, made before main.
struct Entries {
  explicit Entries(void (*enter)()) { enter(); }
};

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_RACE_H_
