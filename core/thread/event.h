#ifndef WEFT_CORE_THREAD_EVENT_H_
#define WEFT_CORE_THREAD_EVENT_H_

#include <atomic>

#include "absl/time/time.h"

namespace weft::internal {

// Something that happens once, and that one thread at a time waits for. It is a
// single word. Whoever sees it set also sees what was written before Set, and
// may destroy it at once.
class Event {
 public:
  bool is_set() const { return state_.load(std::memory_order_acquire) == this; }

  // Returns false if the event has been abandoned.
  bool Set() {
    void* const waiter = state_.exchange(this, std::memory_order_acq_rel);
    if (waiter == abandoned()) return false;
    if (waiter != nullptr) Wake(waiter);
    return true;
  }
  // For when no other thread can see the event, as in the child of a fork.
  void SetWithoutWaking() { state_.store(this, std::memory_order_relaxed); }

  // Says that nobody will wait any more. Returns false if it is set already. So
  // of Set and Abandon, the later returns false, and its caller can clean up.
  bool Abandon() {
    return !is_set() &&
           state_.exchange(abandoned(), std::memory_order_acq_rel) != this;
  }

  // These spin for a moment, and then sleep.
  void Wait() { WaitFor(absl::InfiniteDuration()); }
  bool WaitFor(absl::Duration timeout);

 private:
  void* abandoned() { return reinterpret_cast<char*>(this) + 1; }
  static void Wake(void* parker);

  // Null, the Parker of a sleeping waiter, `abandoned()`, or `this` once set.
  std::atomic<void*> state_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_EVENT_H_
