#include "weft/local/slot_table.h"

#include <cstddef>
#include <cstdint>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(SlotTable, FindsOnlyWhatWasSet) {
  SlotTable<const size_t> table;
  static constexpr size_t kIndices[] = {0, 2048, 1'000'000, 2046};
  for (const size_t& index : kIndices) {
    ASSERT_TRUE(table.Reserve(index));
    table.Set(index, &index);
  }
  for (const size_t& index : kIndices) {
    EXPECT_EQ(table.Find(index), &index);
    EXPECT_EQ(table.Find(index + 1), nullptr);
    EXPECT_EQ(table.Find(index + 5000), nullptr);
  }
  EXPECT_EQ(table.Find(SIZE_MAX), nullptr);
}

}  // namespace
}  // namespace weft::internal
