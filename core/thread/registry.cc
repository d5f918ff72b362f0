#include "weft/thread/registry.h"

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "weft/shared/fork_safe.h"
#include "weft/shared/list.h"
#include "weft/thread/thread_ptr.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

using Threads = List<ThreadState, &ThreadState::link_in_registry>;

struct Table {
  // Waits until our creator has set us up, or the child's only thread would
  // stay
  // half set up.
  static void BeforeFork() {
    if (ThreadState* const self = ThreadState::Current()) {
      self->lifecycle().AwaitSetUp();
    }
  }
  void AfterFork() const {
    for (ThreadState* thread = threads.front(); thread != nullptr;
         thread = Threads::Next(thread)) {
      thread->RecoverFromFork();
    }
  }

  Threads threads;
  size_t size = 0;
};
using Registry = ForkSafe<Table>;

}  // namespace

void AddToRegistry(ThreadState& thread) {
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  registry.threads.PushBack(&thread);
  ++registry.size;
}

void RemoveFromRegistry(ThreadState& thread) {
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  registry.threads.Remove(&thread);
  --registry.size;
}

std::vector<ThreadPtr> RunningThreads() {
  Registry& registry = Registry::Get();
  std::vector<ThreadPtr> running;
  const std::lock_guard lock(registry.mutex);
  running.reserve(registry.size);
  for (ThreadState* thread = registry.threads.front(); thread != nullptr;
       thread = Threads::Next(thread)) {
    if (!thread->lifecycle().is_running()) continue;
    if (ThreadPtr shared = thread->TryShare()) {
      running.push_back(std::move(shared));
    }
  }
  return running;
}

}  // namespace weft::internal
