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
  ForEachStartRow([](const Row& row, size_t depth, size_t size) {
    const auto body = [depth] { test::UseStack(depth); };
    EnterStarts(row, "weft",
                [=] { return Must(Spawn({.stack_size = size}, body)); });
    if (size != SnugStack(depth)) {
      EnterStarts(row, "std::thread", [=] { return std::thread(body); });
    }
    EnterStarts(row, "pthread", [=] { return BarePthread(size, body); });
  });
});

}  // namespace
}  // namespace weft::race
