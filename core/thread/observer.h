// How a feature takes part in the lives of threads. The thread layer knows the
// features only through this, so a program links none that it does not use.

#ifndef WEFT_CORE_THREAD_OBSERVER_H_
#define WEFT_CORE_THREAD_OBSERVER_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "weft/options.h"
#include "weft/seam/threads.h"

namespace weft::internal {

struct Changes;
struct Holding;
class ThreadState;

// What one observer keeps for one thread.
class ThreadData {
 public:
  virtual ~ThreadData() = default;
};

// A constinit global, which hears about every thread once it is registered.
class ThreadObserver {
 public:
  // A thread starts the stages in this order and exits them in reverse, so each
  // can rely on those before it. Only kWholeLife outlasts the runtime's
  // thread_locals, and its exit must run no user code.
  enum class Stage { kWholeLife, kMemory, kEnvironment, kValues, kCallbacks };

  constexpr explicit ThreadObserver(Stage stage) : stage_(stage) {}

  // Does nothing after the first call.
  void Register();

  // On the creator, before the thread exists. May give the thread data.
  virtual void OnCreate(ThreadState&, const Options&) {}

  // On a thread that has data of ours: before on_start, and after on_exit. The
  // data is then destroyed. If the OS's exit call cuts OnExit short, it is
  // called again.
  virtual void OnStart(ThreadData&) {}
  virtual void OnExit(ThreadData&) {}
  // Likewise, as soon as the body has ended and before any of the teardown.
  virtual void OnBodyEnd(ThreadData&) {}

  // Likewise, as it begins a long wait. Adds what others could be waiting for
  // it for.
  virtual void ListHoldings(ThreadData&, std::vector<Holding>&) {}

  // These three are called under the thread's lock.

  // Before settings change. A failure refuses the change.
  virtual absl::Status OnChange(ThreadState&, const Changes&) {
    return absl::OkStatus();
  }
  // No OS has a foreground setting, so an observer must put it into effect.
  // Returns true if this one has.
  virtual bool OnForeground(ThreadState&, bool /*foreground*/) { return false; }
  // On the thread, as the last of weft's steps.
  virtual void OnFinish(ThreadState&) {}

  // The program has asked for the memory of ended threads back.
  virtual void OnTrim() {}

 protected:
  ~ThreadObserver() = default;

 private:
  friend class ObservedThread;

  const Stage stage_;
  // Where each thread keeps our data. Slot 0, the one before Register, is
  // always empty.
  std::atomic<size_t> slot_ = 0;
};

// The registered observers.
std::span<ThreadObserver* const> Observers();

// The part of a ThreadState that holds the observers' data. Only the thread
// itself uses that once it runs, unless an observer guards its own with the
// thread's lock.
class ObservedThread : public backend::NativeThread {
 public:
  static constexpr size_t kMaxObservers = 15;

  std::unique_ptr<ThreadData>& data(const ThreadObserver& observer) {
    // Relaxed: a thread that has data there has already seen the slot.
    return data_[observer.slot_.load(std::memory_order_relaxed)];
  }

  // The caller's data, which is a `Data`, or null if it has none.
  template <typename Data>
  static Data* Find(const ThreadObserver& observer) {
    auto* const thread = static_cast<ObservedThread*>(backend::CurrentThread());
    if (thread == nullptr) return nullptr;
    return static_cast<Data*>(thread->data(observer).get());
  }

  // The same, but makes it if need be. Null if there is no room.
  template <typename Data>
  static Data* FindOrMake(ThreadObserver& observer) {
    if (Data* const data = Find<Data>(observer)) return data;
    ObservedThread* const thread = PrepareCaller(observer);
    if (thread != nullptr)
      thread->data(observer).reset(new (std::nothrow) Data);
    return Find<Data>(observer);
  }

  void StartObservers();
  void TellObserversOfBodyEnd();
  // Exits every stage from the last down to `first`.
  void ExitObservers(ThreadObserver::Stage first);
  // For a thread that will never run.
  void DropObserverData() { data_ = {}; }

 protected:
  ~ObservedThread() = default;

 private:
  // Registers `observer` and adopts the caller. Null if there is no room.
  static ObservedThread* PrepareCaller(ThreadObserver& observer);

  std::array<std::unique_ptr<ThreadData>, kMaxObservers + 1> data_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_OBSERVER_H_
