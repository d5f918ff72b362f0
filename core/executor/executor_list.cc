// The process's pools and loops, for a dump.

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "weft/executor/executor.h"
#include "weft/shared/fork_safe.h"
#include "weft/shared/list.h"

namespace weft::internal {
namespace {

using Executors = List<Executor, &Executor::link_in_registry>;
struct Table {
  Executors executors;
  size_t size = 0;
};
using Registry = ForkSafe<Table>;

}  // namespace

void Executor::Register() {
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  registry.executors.PushBack(this);
  ++registry.size;
  is_registered_ = true;
}

void Executor::Unregister() {
  if (!is_registered_) return;
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  registry.executors.Remove(this);
  --registry.size;
}

std::vector<ExecutorFacts> Executor::DescribeAll() {
  std::vector<std::shared_ptr<Executor>> alive;
  Registry& registry = Registry::Get();
  std::unique_lock lock(registry.mutex);
  alive.reserve(registry.size);
  for (Executor* executor = registry.executors.front(); executor != nullptr;
       executor = Executors::Next(executor)) {
    alive.push_back(executor->weak_from_this().lock());
  }
  lock.unlock();

  std::vector<ExecutorFacts> all;
  for (const std::shared_ptr<Executor>& executor : alive) {
    if (executor == nullptr || executor->is_inherited()) continue;
    if (std::optional<ExecutorFacts> facts = executor->Describe()) {
      all.push_back(*std::move(facts));
    }
  }
  return all;
}

}  // namespace weft::internal
