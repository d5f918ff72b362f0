#include "weft/main_scope.h"

#include <cstdint>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/options.h"
#include "weft/seam/cancellation.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/activity.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_ptr.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace {

using internal::ThreadState;
using Lock = std::unique_lock<std::mutex>;

// By id. A node can move between maps without allocating, and can be destroyed
// after the lock has been released.
using Threads = std::map<uint64_t, internal::ThreadPtr>;

struct State {
  void AfterFork() {
    const ThreadState* const self = ThreadState::Current();
    sweeps = 0;
    // The scopes of other threads will never end here.
    std::erase_if(scopes, [](const auto& scope) {
      return scope.second != std::this_thread::get_id();
    });
    inherited.merge(exiting);
    inherited.merge(running);
    if (self == nullptr || self->lifecycle().has_finished()) return;
    running.insert(inherited.extract(self->identity().id()));
  }

  std::map<const MainScope*, std::thread::id> scopes;  // With their makers.
  Threads running;
  // Done with weft, but their thread_local destructors may still use statics.
  Threads exiting;
  // How many Sweep calls are running. Each has moved threads out of `exiting`.
  int sweeps = 0;
  Threads inherited;  // Left behind by a fork.
};
using Foreground = internal::ForkSafe<State>;

// Lets go of the exiting threads that are gone, without waiting for the rest.
void Sweep(Lock& lock) {
  Foreground& foreground = Foreground::Get();
  if (foreground.exiting.empty()) return;
  Threads threads = std::exchange(foreground.exiting, {});
  ++foreground.sweeps;
  lock.unlock();
  std::erase_if(threads, [](const auto& entry) {
    return entry.second->os_thread().HasExited();
  });
  lock.lock();
  foreground.exiting.merge(threads);
  --foreground.sweeps;
}

void ReleaseExitedThreads() {
  Lock lock(Foreground::Get().mutex);
  Sweep(lock);
}

bool StartWaitingFor(ThreadState& thread) {
  Threads added;
  added.emplace(thread.identity().id(), thread.Share());
  Foreground& foreground = Foreground::Get();
  const Lock lock(foreground.mutex);
  if (!foreground.scopes.empty()) foreground.running.merge(added);
  return added.empty();
}

// If `awaits_exit`, the scope still waits for the thread's last instruction.
void StopWaitingFor(ThreadState& thread, bool awaits_exit) {
  Threads::node_type node;
  Foreground& foreground = Foreground::Get();
  Lock lock(foreground.mutex);
  Sweep(lock);
  node = foreground.running.extract(thread.identity().id());
  if (awaits_exit) foreground.exiting.insert(std::move(node));
  if (foreground.running.empty()) foreground.changed.notify_all();
}

class ForegroundObserver final : public internal::ThreadObserver {
 public:
  constexpr ForegroundObserver() : ThreadObserver(Stage::kEnvironment) {}

 private:
  // The new thread can then reuse the stack of one that has exited.
  void OnCreate(ThreadState&, const Options&) override {
    ReleaseExitedThreads();
  }

  bool OnForeground(ThreadState& thread, bool foreground) override {
    if (foreground) return StartWaitingFor(thread);
    StopWaitingFor(thread, /*awaits_exit=*/false);
    return true;
  }

  void OnFinish(ThreadState& thread) override {
    if (!thread.settings().foreground()) return;
    StopWaitingFor(thread, /*awaits_exit=*/thread.os_thread().Watch());
  }

  void OnTrim() override { ReleaseExitedThreads(); }
};
constinit ForegroundObserver observer;

void LeaveForeground() {
  ThreadState* const self = ThreadState::Current();
  if (self == nullptr) return;
  const Lock lock = self->Lock();
  self->settings().Change({.foreground = false}).IgnoreError();
}

}  // namespace

MainScope::MainScope() {
  observer.Register();
  Foreground& foreground = Foreground::Get();
  const Lock lock(foreground.mutex);
  foreground.scopes[this] = std::this_thread::get_id();
}

MainScope::~MainScope() {
  if (backend::OtherThreadsWereKilled()) return;
  const backend::NoCancellation no_cancellation;
  const internal::WaitNote note({.call = "~MainScope"});
  Foreground& foreground = Foreground::Get();
  Lock lock(foreground.mutex);
  // An inner scope leaves the waiting to the outermost.
  while (foreground.scopes.size() == 1 && foreground.scopes.contains(this)) {
    lock.unlock();
    LeaveForeground();  // Or we would wait for ourselves.
    lock.lock();
    foreground.changed.wait(lock, [&] { return foreground.running.empty(); });
    Sweep(lock);
    if (foreground.running.empty() && foreground.exiting.empty() &&
        foreground.sweeps == 0) {
      break;
    }
    // We poll for the last instructions. The OS lets only one thread wait for
    // another's exit, and the owner may be doing that.
    lock.unlock();
    absl::SleepFor(absl::Microseconds(100));
    lock.lock();
  }
  foreground.scopes.erase(this);
}

}  // namespace weft
