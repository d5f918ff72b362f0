// Gives every weft thread a pool of objects that is drained as the thread
// exits, as Objective-C's autorelease pools are.

#include <atomic>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_format.h"
#include "weft/thread_group.h"
#include "weft/thread_hook.h"
#include "weft/thread_local.h"

namespace {

std::atomic<int> drained = 0;

std::vector<std::shared_ptr<void>>& Pool() {
  static absl::NoDestructor<
      weft::ThreadLocal<std::vector<std::shared_ptr<void>>>>
      pools;
  return pools->Get();
}

// The result lives until the thread's pool is drained.
template <typename T>
T& Autorelease(T value) {
  const auto object = std::make_shared<T>(std::move(value));
  Pool().push_back(object);
  return *object;
}

void Drain() {
  for (; !Pool().empty(); ++drained) {
    // Out of the pool first, since a destructor may autorelease more.
    const std::shared_ptr<void> newest = std::move(Pool().back());
    Pool().pop_back();
  }
}

}  // namespace

int main() {
  const weft::Registration hook = weft::AddThreadHook(
      {.on_start = [] { Pool().reserve(64); }, .on_exit = Drain});

  weft::ThreadGroup group;
  for (const char* const name : {"ant", "bee", "cat"}) {
    const auto greet = [name] {
      absl::PrintF("%s\n", Autorelease(std::string("hello, ") + name));
    };
    if (!group.Spawn(greet).ok()) return 1;
  }
  if (!group.Join().ok()) return 1;
  absl::PrintF("%d objects were drained\n", drained.load());
  return drained == 3 ? 0 : 1;
}
