// Brief waits, of microseconds. None happens where the caller has one CPU.

#ifndef WEFT_CORE_THREAD_SPIN_H_
#define WEFT_CORE_THREAD_SPIN_H_

#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"

namespace weft::internal {

// Polls `done` for about as long as a sleep and a wake-up would take. Returns
// its last answer.
bool SpinUntil(absl::FunctionRef<bool()> done);

// How many items a queue has ever had. Relaxed: it is only a hint.
class Arrivals {
 public:
  uint32_t count() const { return count_.load(std::memory_order_relaxed); }
  // Under the queue's lock.
  void Add() { count_.store(count() + 1, std::memory_order_relaxed); }

 private:
  std::atomic<uint32_t> count_ = 0;
};

// Gives a busy producer a moment to fill its queue. Taking each item as it
// comes would move the queue between the CPUs' caches every time.
void Linger(const Arrivals& arrivals);

// Waits a moment after finding a queue's lock taken. If that happens twice in a
// row, another thread is streaming items through the queue. Taking turns with
// it would be slower than either alone, so the caller then gives up its CPU
// too.
void BackOff();

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_SPIN_H_
