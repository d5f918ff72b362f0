#ifndef WEFT_CORE_LOCAL_SLOT_TABLE_H_
#define WEFT_CORE_LOCAL_SLOT_TABLE_H_

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <new>

#include "weft/local/growable_array.h"

namespace weft::internal {

// A sparse array of pointers. The low indices are in one array, which is
// quickest. The rest are in pages, so that one slot with a high index costs one
// page and not all of those below it.
template <typename T>
class SlotTable {
 public:
  static constexpr size_t kLowCount = 2048;

  // Null unless `index` is low and has been set.
  T* FindLow(size_t index) const {
    return index < low_.size() ? low_[index] : nullptr;
  }

  // Null unless it has been set.
  T* Find(size_t index) const {
    if (index < kLowCount) return FindLow(index);
    if (index / kPageSize >= pages_.size()) return nullptr;
    const Page* const page = pages_[index / kPageSize].get();
    return page != nullptr ? (*page)[index % kPageSize] : nullptr;
  }

  // Makes room for Set. Returns false if memory runs out.
  bool Reserve(size_t index) {
    if (index < kLowCount) return low_.Reach(std::bit_ceil(index + 1) - 1);
    if (!pages_.Reach(index / kPageSize)) return false;
    std::unique_ptr<Page>& page = pages_[index / kPageSize];
    if (page == nullptr) page.reset(new (std::nothrow) Page());
    return page != nullptr;
  }

  void Set(size_t index, T* value) {
    (index < kLowCount ? low_[index]
                       : (*pages_[index / kPageSize])[index % kPageSize]) =
        value;
  }

 private:
  static constexpr size_t kPageSize = 128;
  using Page = std::array<T*, kPageSize>;

  GrowableArray<T*> low_;
  GrowableArray<std::unique_ptr<Page>> pages_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_LOCAL_SLOT_TABLE_H_
