// How weft's process-wide state survives fork.
//
// The child of a fork has only the thread that called it. Whatever another
// thread was changing stays half changed, and its locks stay locked. So all
// process-wide state is in a ForkSafe, whose lock the forking thread holds
// during the fork.
//
// Locks are taken in this order:
//
//   1. The lock of one group, pool or loop. The child abandons those objects.
//   2. One thread's own locks. The child makes them anew.
//   3. The lock of the list of ForkSafes, when one is first used.
//   4. One ForkSafe's mutex. No other lock of weft's is taken under it, and no
//      user code runs under it. Only fork takes more than one.
//
// A sleeping thread also has a lock of its own, under which nothing is taken.
// The child must not wake a thread of the parent's.
//
// For the same reason weft uses neither absl::Mutex, which takes process-wide
// locks inside Abseil, nor a function-local static that is made after loading,
// whose guard is a lock too.

#ifndef WEFT_BACKENDS_SHARED_FORK_SAFE_H_
#define WEFT_BACKENDS_SHARED_FORK_SAFE_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <new>

namespace weft::internal {

// The part of a ForkSafe that does not depend on its state.
class ForkLock {
 public:
  std::mutex mutex;
  std::condition_variable changed;  // For its user to wait on, with `mutex`.

 protected:
  ~ForkLock() = default;

  // Sets `instance` to what `make` returns, unless it is set by now.
  static ForkLock* MakeOnce(std::atomic<ForkLock*>& instance,
                            ForkLock* (*make)());

 private:
  friend struct ForkHandlers;

  virtual void Prepare() = 0;
  virtual void Recover() = 0;

  ForkLock* next_ = nullptr;
};

// The process's one `State`, with its lock. It is made on first use and never
// destroyed, so it outlives every thread. `State` may have these members:
//
//   void BeforeFork();  // On the forking thread, before any lock is taken.
//   void AfterFork();   // In the child, under the lock.
//
// `State` must be in an unnamed namespace. GCC would otherwise share the
// instance among all the copies of weft that a process's plug-ins hold.
template <typename State>
class ForkSafe final : public ForkLock, public State {
 public:
  static ForkSafe& Get() {
    static constinit std::atomic<ForkLock*> instance = nullptr;
    // Acquire: pairs with MakeOnce, which stores it after making it.
    ForkLock* const made = instance.load(std::memory_order_acquire);
    return *static_cast<ForkSafe*>(made ? made : MakeOnce(instance, Make));
  }

 private:
  static ForkLock* Make() {
    alignas(ForkSafe) static std::byte storage[sizeof(ForkSafe)];
    return ::new (storage) ForkSafe;
  }

  void Prepare() override {
    if constexpr (requires { this->BeforeFork(); }) this->BeforeFork();
  }
  void Recover() override {
    if constexpr (requires { this->AfterFork(); }) this->AfterFork();
  }
};

// No fork happens while the result is held. It is a ForkSafe's lock, for small
// changes to one object that the child may go on to read.
std::unique_lock<std::mutex> DelayFork();

// Remembers the process in which it was made.
class ForkWitness {
 public:
  // True in the child of a fork that happened since. Relaxed: the count changes
  // only while the child has a single thread.
  bool is_inherited() const {
    return forks_then_ != count_->load(std::memory_order_relaxed);
  }

 private:
  friend struct ForkHandlers;

  static std::atomic<unsigned> forks_;

  // Another copy of weft in the process has another count.
  const std::atomic<unsigned>* count_ = &forks_;
  unsigned forks_then_ = forks_.load(std::memory_order_relaxed);
};

}  // namespace weft::internal

#endif  // WEFT_BACKENDS_SHARED_FORK_SAFE_H_
