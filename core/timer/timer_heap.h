// Pending timers, the earliest first. Adding and removing take O(log n).

#ifndef WEFT_CORE_TIMER_TIMER_HEAP_H_
#define WEFT_CORE_TIMER_TIMER_HEAP_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

#include "weft/binding/exceptions.h"

namespace weft::internal {

// Unlike the standard heap, it keeps each item's `heap_index` up to date, so
// any item can leave. Those that are due together leave in the order that they
// came.
template <typename T>
class TimerHeap {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  bool empty() const { return entries_.empty(); }
  T& top() const { return *entries_.front().item; }
  TimePoint top_due() const { return entries_.front().due; }

  // Returns false if memory runs out.
  bool Add(T& item, TimePoint due) {
    if (Catch([this] { entries_.emplace_back(); })) return false;
    SiftUp(entries_.size() - 1, {due, added_++, &item});
    return true;
  }

  void Remove(const T& item) {
    const size_t index = item.heap_index;
    const Entry last = entries_.back();
    entries_.pop_back();
    if (index < entries_.size()) SiftUp(SiftDown(index, last), last);
    if (entries_.capacity() > kKept &&
        entries_.size() < entries_.capacity() / 8)
      Catch([this] { entries_.shrink_to_fit(); });
  }

 private:
  static constexpr size_t kArity = 4;  // Half the depth of a binary heap.
  static constexpr size_t kKept = 1024;

  struct Entry {
    bool operator<(const Entry& other) const {
      return std::tie(due, number) < std::tie(other.due, other.number);
    }

    TimePoint due;
    uint64_t number;
    T* item;
  };

  void Place(size_t index, const Entry& entry) {
    entries_[index] = entry;
    entry.item->heap_index = index;
  }

  // Moves the gap at `index` up as far as `entry` belongs, and fills it.
  void SiftUp(size_t index, const Entry& entry) {
    while (index > 0 && entry < entries_[(index - 1) / kArity]) {
      Place(index, entries_[(index - 1) / kArity]);
      index = (index - 1) / kArity;
    }
    Place(index, entry);
  }

  // Moves the gap down as far as `entry` belongs, and returns where it is.
  size_t SiftDown(size_t index, const Entry& entry) {
    for (size_t first = 0; (first = index * kArity + 1) < entries_.size();) {
      const Entry* const children = &entries_[first];
      const Entry* const least = std::min_element(
          children, children + std::min(kArity, entries_.size() - first));
      if (entry < *least) break;
      Place(index, *least);
      index = least - entries_.data();
    }
    return index;
  }

  std::vector<Entry> entries_;
  uint64_t added_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_TIMER_TIMER_HEAP_H_
