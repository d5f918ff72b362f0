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

  // Returns false if the event has been abandoned. Passes on the subscriber, if
  // there is one.
  bool Set(void** subscriber = nullptr) {
    void* const waiter = state_.exchange(this, std::memory_order_acq_rel);
    if (waiter == abandoned()) return false;
    if (waiter != nullptr) Wake(waiter, subscriber);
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

  // In place of a wait: leaves an aligned pointer for Set to find, or takes it
  // back. Both return false if the event is set already.
  bool Subscribe(void* subscriber) {
    void* expected = nullptr;
    return state_.compare_exchange_strong(expected, Tagged(subscriber));
  }
  bool Unsubscribe(void* subscriber) {
    void* expected = Tagged(subscriber);
    return state_.compare_exchange_strong(expected, nullptr);
  }

  // These spin for a moment, and then sleep.
  void Wait() { WaitFor(absl::InfiniteDuration()); }
  bool WaitFor(absl::Duration timeout);

 private:
  static void* Tagged(void* pointer) { return static_cast<char*>(pointer) + 1; }
  void* abandoned() { return Tagged(this); }
  static void Wake(void* waiter, void** subscriber);

  // Null, the Parker of a sleeping waiter, a tagged subscriber, `abandoned()`,
  // or `this` once set.
  std::atomic<void*> state_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_EVENT_H_
