#ifndef WEFT_TOOLS_BENCHMARKS_VALUES_H_
#define WEFT_TOOLS_BENCHMARKS_VALUES_H_

#include <deque>
#include <string>

#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "tools/benchmarks/race.h"

namespace weft::race {

// Races reading per-thread values. `get` takes a `Local`, and makes the
// caller's value if need be.
template <typename Local, typename Get>
void EnterLocalReads(const std::string& contender, Get get) {
  constexpr int kReads = 1000;
  for (const int count : {1, 50, 500}) {
    Enter({"ThreadLocal::Get",
           absl::StrCat(count, count == 1 ? " object" : " objects"), kReads},
          contender, [=](benchmark::State& state) {
            std::deque<Local> locals(count);
            Local* order[kReads];
            for (int i = 0; i < kReads; ++i) order[i] = &locals[i % count];
            Time(state, [&] {
              for (Local* const local : order)
                benchmark::DoNotOptimize(get(*local));
            });
          });
  }
}

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_VALUES_H_
