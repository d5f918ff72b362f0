// DumpThreads.

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "weft/diagnostics.h"
#include "weft/diagnostics/describe.h"
#include "weft/executor/executor.h"
#include "weft/seam/cancellation.h"
#include "weft/seam/process_exit.h"
#include "weft/seam/stacks.h"
#include "weft/seam/threads.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/parker.h"
#include "weft/thread/registry.h"
#include "weft/thread/thread_ptr.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace {

using backend::CallStack;
using internal::ThreadPtr;
using internal::ThreadState;

// Two dumps at once could each suspend the other.
struct Turn {
  void AfterFork() { is_taken = false; }
  bool is_taken = false;
};

bool IfAlive(backend::NativeThread& native, absl::FunctionRef<void()> action) {
  auto& thread = static_cast<ThreadState&>(native);
  const std::unique_lock lock = thread.Lock();
  if (thread.lifecycle().has_finished()) return false;
  action();
  return true;
}

std::vector<CallStack> CaptureInTurn(
    const std::vector<backend::NativeThread*>& threads) {
  auto& turn = internal::ForkSafe<Turn>::Get();
  std::unique_lock lock(turn.mutex);
  internal::Await(turn.changed, lock, [&] { return !turn.is_taken; });
  turn.is_taken = true;
  lock.unlock();
  const absl::Cleanup end_turn = [&] {
    lock.lock();
    turn.is_taken = false;
    turn.changed.notify_one();
  };
  return backend::CaptureStacks(threads, IfAlive);
}

void AddStacks(const std::vector<ThreadPtr>& threads, ThreadDump& dump) {
  std::vector<backend::NativeThread*> others;
  for (const ThreadPtr& thread : threads) {
    if (thread.get() != ThreadState::Current()) others.push_back(thread.get());
  }
  const std::vector<CallStack> stacks = CaptureInTurn(others);
  CallStack own(backend::kMaxFrames);
  own.resize(backend::CaptureOwnStack(own));

  std::unordered_map<uintptr_t, std::string> symbols;
  for (size_t i = 0, next = 0; i < threads.size(); ++i) {
    const bool is_caller = threads[i].get() == ThreadState::Current();
    for (const uintptr_t address : is_caller ? own : stacks[next++]) {
      const auto [symbol, is_new] = symbols.try_emplace(address);
      if (std::array<char, 1024> name;
          is_new && backend::Symbolize(address, name)) {
        symbol->second = name.data();
      }
      dump.threads[i].stack.push_back({address, symbol->second});
    }
  }
}

// A wait for a task is also for the thread that is running it.
void FindAwaitedThreads(const std::vector<ThreadPtr>& threads,
                        ThreadDump& dump) {
  std::unordered_map<const void*, uint64_t> runners;
  for (const ThreadPtr& thread : threads) {
    runners[thread->activity.task.get().identity] = thread->identity().id();
  }
  runners.erase(nullptr);
  for (size_t i = 0; i < threads.size(); ++i) {
    if (!dump.threads[i].awaited_task) continue;
    dump.threads[i].awaited_thread =
        runners[threads[i]->activity.wait().task.identity];
  }
}

void AddQueues(ThreadDump& dump) {
  std::unordered_map<uint64_t, std::string> names;
  for (const ThreadReport& thread : dump.threads)
    names[thread.id] = thread.name;
  for (const internal::ExecutorFacts& facts :
       internal::Executor::DescribeAll()) {
    (facts.is_loop ? dump.loops : dump.pools)
        .push_back({facts.is_loop ? names[facts.thread] : facts.name,
                    facts.created_at, facts.thread, facts.size, facts.running,
                    facts.queued, facts.done});
  }
}

}  // namespace

ThreadDump DumpThreads() {
  ThreadDump dump;
  if (backend::OtherThreadsWereKilled())
    return dump;  // They may hold any lock.
  const backend::NoCancellation no_cancellation;
  ThreadState::CurrentOrDie()
      .lifecycle()
      .AwaitSetUp();  // So that it is listed.
  const std::vector<ThreadPtr> threads = internal::RunningThreads();
  dump.threads.reserve(threads.size());
  for (const ThreadPtr& thread : threads)
    dump.threads.push_back(internal::DescribeThread(*thread));
  FindAwaitedThreads(threads, dump);
  AddQueues(dump);
  AddStacks(threads, dump);
  return dump;
}

}  // namespace weft
