#ifndef WEFT_CORE_LOCAL_GROWABLE_ARRAY_H_
#define WEFT_CORE_LOCAL_GROWABLE_ARRAY_H_

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace weft::internal {

// Unlike std::vector, it can report a lack of memory where exceptions are off.
template <typename T>
class GrowableArray {
 public:
  size_t size() const { return size_; }
  T& operator[](size_t index) const { return items_[index]; }

  // Makes `index` valid, and returns false if memory runs out. New items are
  // value-initialized.
  bool Reach(size_t index) {
    if (index < size_) return true;
    const size_t size = std::max(index + 1, 2 * size_);
    std::unique_ptr<T[]> grown(new (std::nothrow) T[size]());
    if (grown == nullptr) return false;
    std::move(items_.get(), items_.get() + size_, grown.get());
    items_ = std::move(grown);
    size_ = size;
    return true;
  }

 private:
  size_t size_ = 0;
  std::unique_ptr<T[]> items_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_LOCAL_GROWABLE_ARRAY_H_
