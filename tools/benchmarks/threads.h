// What the races of threads share.

#ifndef WEFT_TOOLS_BENCHMARKS_THREADS_H_
#define WEFT_TOOLS_BENCHMARKS_THREADS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/benchmarks/race.h"
#include "weft/thread.h"

namespace weft::race {

template <typename R>
void Join(Thread<R>& thread) {
  ABSL_CHECK_OK(thread.Join());
}
void Join(auto& thread) { thread.join(); }

// Starts `width` threads, then joins them all.
template <typename Start>
void StartAndJoin(int width, const Start& start) {
  std::vector<decltype(start())> threads;
  threads.reserve(width);
  for (int i = 0; i < width; ++i) threads.push_back(start());
  for (auto& thread : threads) Join(thread);
}

template <typename Start>
void EnterStarts(const Row& row, const std::string& contender, Start start) {
  EnterRound(row, contender, [=] { StartAndJoin(row.items, start); });
}

// glibc keeps 40 MiB of dead stacks: four of the default size, or hundreds of
// these. Callers who know how deep their threads go can gain a lot by that.
constexpr size_t SnugStack(size_t depth) { return depth + (32 << 10); }

// Calls `enter(row, depth, stack_size)` for each row of the main races.
template <typename F>
void ForEachStartRow(F enter) {
  for (const int width : {1, 8, 64, 1000}) {
    for (const size_t kib : {0, 16, 64, 256}) {
      const std::string name =
          absl::StrCat(width, " at a time, ", kib, " KiB deep");
      enter(Row{"Start and join", name, width}, kib << 10, size_t{8} << 20);
      enter(Row{"Start and join, stacks cut to fit", name, width}, kib << 10,
            SnugStack(kib << 10));
    }
  }
}

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_THREADS_H_
