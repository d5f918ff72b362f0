#ifndef WEFT_CORE_LOCAL_INDEX_POOL_H_
#define WEFT_CORE_LOCAL_INDEX_POOL_H_

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>

#include "weft/local/growable_array.h"

namespace weft::internal {

// Hands out the lowest number that is free, so that the numbers in use stay
// small after a peak.
class IndexPool {
 public:
  // Empty if memory runs out.
  std::optional<size_t> Take() {
    if (free_count_ == 0) {
      // Room for it to come back, so that Return cannot fail.
      if (!free_.Reach(next_)) return std::nullopt;
      return next_++;
    }
    std::pop_heap(&free_[0], &free_[0] + free_count_, std::greater());
    return free_[--free_count_];
  }

  void Return(size_t index) {
    free_[free_count_++] = index;
    std::push_heap(&free_[0], &free_[0] + free_count_, std::greater());
  }

 private:
  size_t next_ = 0;
  GrowableArray<size_t> free_;  // A heap, with the lowest on top.
  size_t free_count_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_LOCAL_INDEX_POOL_H_
