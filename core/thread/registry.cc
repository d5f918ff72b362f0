#include "weft/thread/registry.h"

#include <atomic>
#include <cstddef>
#include <mutex>
#include <vector>

#include "absl/base/no_destructor.h"
#include "weft/backend.h"
#include "weft/shared/list.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

constinit std::atomic<unsigned> Registry::generation_ = 0;

struct Registry::Table {
  using Threads = List<ThreadState, &ThreadState::link_>;

  // Not absl::Mutex, whose waiters and global locks do not survive a fork.
  std::mutex mutex;
  Threads threads;
  size_t size = 0;
};

Registry::Table& Registry::GetTable() {
  static absl::NoDestructor<Table> table;
  return *table;
}

const bool Registry::survives_fork_ = [] {
  const auto prepare = [] {
    if (ThreadState* const self = ThreadState::Current()) self->AwaitSetUp();
    GetTable().mutex.lock();
  };
  backend::AtFork(prepare, [] { GetTable().mutex.unlock(); }, RecoverInChild);
  return true;
}();

void Registry::RecoverInChild() {
  Table& table = GetTable();
  ++generation_;
  for (ThreadState* thread = table.threads.front(); thread != nullptr;
       thread = Table::Threads::Next(thread)) {
    thread->RecoverFromFork();
  }
  table.mutex.unlock();
}

void Registry::Add(ThreadState& thread) {
  Table& table = GetTable();
  const std::lock_guard lock(table.mutex);
  table.threads.PushBack(&thread);
  ++table.size;
}

void Registry::Remove(ThreadState& thread) {
  Table& table = GetTable();
  const std::lock_guard lock(table.mutex);
  table.threads.Remove(&thread);
  --table.size;
}

std::vector<StatePtr<>> Registry::Live() {
  Table& table = GetTable();
  std::vector<StatePtr<>> live;
  const std::lock_guard lock(table.mutex);
  live.reserve(table.size);
  for (ThreadState* thread = table.threads.front(); thread != nullptr;
       thread = Table::Threads::Next(thread)) {
    if (thread->phase_ == ThreadState::Phase::kRunning && thread->TryRetain())
      live.emplace_back(thread);
  }
  return live;
}

std::unique_lock<std::mutex> Registry::PreventFork() {
  return std::unique_lock(GetTable().mutex);
}

}  // namespace weft::internal
