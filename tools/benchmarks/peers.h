#ifndef WEFT_TOOLS_BENCHMARKS_PEERS_H_
#define WEFT_TOOLS_BENCHMARKS_PEERS_H_

#include <string>

#include "tools/benchmarks/pools.h"

namespace weft::race {

// The peers carry no context.
struct WithoutContext {
  static int BeginRequest() { return 0; }
};

// For a pool that has no way to wait of its own.
template <typename Pool>
void PostAndWait(Pool& pool) {
  Tally tally(1);
  pool.Post([&tally] { tally.Count(); });
  tally.Wait();
}

template <typename Pool>
void EnterCountedTree(const std::string& contender) {
  EnterTree<Pool>(contender, [](Pool& pool) {
    Tally leaves(1 << kTreeDepth);
    GrowTree(pool, kTreeDepth, [&leaves] { leaves.Count(); });
    leaves.Wait();
  });
}

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_PEERS_H_
