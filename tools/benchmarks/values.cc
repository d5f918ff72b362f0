// Reading per-thread values, and capturing and reading contexts.

#include "tools/benchmarks/values.h"

#include <pthread.h>

#include <deque>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "tools/benchmarks/race.h"
#include "weft/context.h"
#include "weft/thread_local.h"

namespace weft::race {
namespace {

#ifdef __GLIBC__  // musl has only 128 keys.
struct Key {
  Key() {
    ABSL_CHECK_EQ(0, pthread_key_create(&key, nullptr));
    pthread_setspecific(key, this);
  }
  ~Key() { pthread_key_delete(key); }
  pthread_key_t key;
};
#endif

template <typename Use>
void EnterContext(const std::string& name, Use use) {
  constexpr int kUses = 1000;
  for (const int count : {1, 10, 1000, 10'000}) {
    Enter({"Context", absl::StrCat(name, ", ", count, " bound"), kUses}, "weft",
          [=](benchmark::State& state) {
            std::deque<ContextLocal<int>> locals(count);
            std::vector<ContextBinding> bindings;
            bindings.reserve(count);
            for (const ContextLocal<int>& local : locals)
              bindings.push_back(local.Bind(1));
            const ContextLocal<int>* order[kUses];
            for (int i = 0; i < kUses; ++i) order[i] = &locals[i * 7 % count];
            Time(state, [&] {
              for (const ContextLocal<int>* const local : order) use(*local);
            });
          });
  }
}

const Entries entries([] {
  EnterLocalReads<ThreadLocal<int>>("weft",
                                    [](auto& local) { return &local.Get(); });
#ifdef __GLIBC__
  EnterLocalReads<Key>("pthread_getspecific", [](Key& local) {
    return pthread_getspecific(local.key);
  });
#endif
  EnterContext("capture and enter", [](const auto&) {
    ExecutionContext::Capture().Run([] { benchmark::ClobberMemory(); });
  });
  EnterContext(
      "read", [](const auto& local) { benchmark::DoNotOptimize(local.Get()); });
  EnterContext("bind and unbind",
               [](const auto& local) { const auto bound = local.Bind(2); });
});

}  // namespace
}  // namespace weft::race
