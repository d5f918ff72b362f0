// The main race: from creation to join.

#include <cstddef>
#include <thread>

#include "tools/benchmarks/bare_pthread.h"
#include "tools/benchmarks/race.h"
#include "tools/benchmarks/threads.h"
#include "weft/test/os.h"
#include "weft/thread.h"

namespace weft::race {
namespace {

const Entries entries([] {
  ForEachStartRow([](const Row& row, size_t depth) {
    const auto body = [depth] { test::UseStack(depth); };
    EnterStarts(row, "weft", [body] { return Must(Spawn(body)); });
    EnterStarts(row, "std::thread", [body] { return std::thread(body); });
    EnterStarts(row, "pthread",
                [body, depth] { return BarePthread(SnugStack(depth), body); });
  });
});

}  // namespace
}  // namespace weft::race
