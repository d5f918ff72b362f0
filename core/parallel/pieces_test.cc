#include "weft/parallel/pieces.h"

#include <cstdint>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(Range, TheWidestIsHalvedWithoutOverflow) {
  const Range all = {INT64_MIN, INT64_MAX};
  EXPECT_EQ(all.size(), UINT64_MAX);
  EXPECT_EQ(all.front_half().last, -1);
  EXPECT_EQ(all.back_half().size(), uint64_t{1} << 63);
}

TEST(PieceSize, GivesEnoughPiecesAndGrowsWithTheLoop) {
  for (const uint64_t pieces : {16, 128, 1032}) {
    uint64_t previous = 1;
    for (uint64_t items = 1; items < uint64_t{1} << 62; items += items / 3 + 1) {
      const uint64_t size = PieceSize(items, pieces);
      EXPECT_TRUE(size == 1 || items / size >= pieces) << items;
      EXPECT_GE(size, previous) << items;
      previous = size;
    }
    EXPECT_EQ(previous, 1U << 16);
  }
  EXPECT_EQ(PieceSize(1'000'000, 128), 1024U);
}

}  // namespace
}  // namespace weft::internal
