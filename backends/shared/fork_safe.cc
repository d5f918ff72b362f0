#include "weft/shared/fork_safe.h"

#include <atomic>
#include <memory>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "weft/seam/fork.h"

namespace weft::internal {
namespace {

// Keeps a fork from catching a ForkSafe half made.
std::mutex& ListMutex() {
  static absl::NoDestructor<std::mutex> mutex;
  return *mutex;
}

// Nothing is ever removed, so the list can be read without the lock.
constinit std::atomic<ForkLock*> newest = nullptr;

struct NoState {};

}  // namespace

constinit std::atomic<unsigned> ForkWitness::forks_ = 0;

struct ForkHandlers {
  static bool Install() {
    static constinit std::atomic<bool> is_installed = false;
    ListMutex();
    if (!is_installed.exchange(true)) backend::AtFork(Prepare, Unlock, Recover);
    return true;
  }

  template <typename F>
  static void ForEach(F f) {
    for (ForkLock* lock = newest; lock != nullptr; lock = lock->next_) f(*lock);
  }

  static void Prepare() {
    ForEach([](ForkLock& lock) { lock.Prepare(); });
    ListMutex().lock();
    ForEach([](ForkLock& lock) { lock.mutex.lock(); });
  }

  static void Unlock() {
    ForEach([](ForkLock& lock) { lock.mutex.unlock(); });
    ListMutex().unlock();
  }

  static void Recover() {
    ++ForkWitness::forks_;
    ForEach([](ForkLock& lock) {
      std::construct_at(&lock.changed);  // Its waiters no longer exist.
      lock.Recover();
    });
    Unlock();
  }
};

namespace {

// At load, so that a fork cannot slip between the first use and this.
[[maybe_unused]] const bool installed_at_load = ForkHandlers::Install();

}  // namespace

ForkLock* ForkLock::MakeOnce(std::atomic<ForkLock*>& instance,
                             ForkLock* (*make)()) {
  ForkHandlers::Install();  // Another file's initializer may run before ours.
  const std::lock_guard lock(ListMutex());
  if (instance == nullptr) {
    ForkLock* const made = make();
    made->next_ = newest;
    newest = made;
    instance = made;
  }
  return instance;
}

std::unique_lock<std::mutex> DelayFork() {
  return std::unique_lock(ForkSafe<NoState>::Get().mutex);
}

}  // namespace weft::internal
