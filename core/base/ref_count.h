#ifndef WEFT_CORE_BASE_REF_COUNT_H_
#define WEFT_CORE_BASE_REF_COUNT_H_

#include <atomic>

namespace weft::internal {

// Counts the holders of something that the last of them must clean up.
class RefCount {
 public:
  explicit RefCount(int holders) : count_(holders) {}

  // Relaxed: the caller is a holder already, and publishes nothing.
  void Retain() { count_.fetch_add(1, std::memory_order_relaxed); }

  // For one who is not a holder, but knows that the memory is still there.
  // Returns false if the last holder has gone.
  bool TryRetain() {
    int count = count_.load(std::memory_order_relaxed);
    while (count > 0 && !count_.compare_exchange_weak(
                            count, count + 1, std::memory_order_relaxed)) {
    }
    return count > 0;
  }

  // For a holder. If it is true, only TryRetain can add another.
  bool is_last() const { return count_.load(std::memory_order_acquire) == 1; }

  // Returns true for the last holder, who then sees what the others wrote.
  bool Release() { return count_.fetch_sub(1, std::memory_order_acq_rel) == 1; }

 private:
  std::atomic<int> count_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_BASE_REF_COUNT_H_
