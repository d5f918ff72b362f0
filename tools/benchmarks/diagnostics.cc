// What watches and dumps cost. They have no peer.

#include "weft/diagnostics.h"

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "benchmark/benchmark.h"
#include "tools/benchmarks/race.h"
#include "weft/thread_pool.h"

namespace weft::race {
namespace {

const Entries entries([] {
  EnterRound({"Diagnostics", "a HangWatch that does not fire", 1}, "weft",
             [] { const HangWatch watch(absl::Seconds(10)); });
  for (const int threads : {1000, 10'000}) {
    Enter({"Diagnostics",
           absl::StrCat("a dump of ", threads, " idle threads, for each"),
           threads},
          "weft", [threads](benchmark::State& state) {
            const auto pool = Must(ThreadPool::Create({.threads = threads}));
            Time(state, [] { DumpThreads(); });
          });
  }
});

}  // namespace
}  // namespace weft::race
