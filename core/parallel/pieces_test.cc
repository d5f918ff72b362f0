#include "weft/parallel/pieces.h"

#include <cstdint>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(Range, TheWidestIsHalvedWithoutOverflow) {
  const Range all = {INT64_MIN, INT64_MAX};
  EXPECT_EQ(all.size(), UINT64_MAX);
  EXPECT_EQ(all.Middle(1), -1);
  EXPECT_EQ(all.Middle(kMaxPiece), 0);
}

TEST(Range, NeitherHalfIsEmptyAndTheFirstIsWholeUnits) {
  for (const int64_t unit : {1, 2, 16}) {
    for (int64_t size = unit + 1; size < 100; ++size) {
      const int64_t front = Range{-5, size - 5}.Middle(unit) + 5;
      EXPECT_TRUE(front > 0 && front < size && front % unit == 0) << size;
    }
  }
}

TEST(PieceSize, GivesAboutThePiecesWanted) {
  for (const uint64_t pieces : {6, 128, 1032}) {
    for (uint64_t items = 1; items < uint64_t{1} << 62;
         items += items / 3 + 1) {
      const uint64_t size = PieceSize(items, pieces);
      const uint64_t count = (items - 1) / size + 1;
      EXPECT_TRUE(size == 1 || count > pieces / 4) << items;
      EXPECT_TRUE(size == kMaxPiece || count <= pieces) << items;
    }
  }
  EXPECT_EQ(PieceSize(UINT64_MAX, 1), kMaxPiece);
}

TEST(Grain, GrowsFromSingleItemsButLeavesWorkForEveryThread) {
  const Grain grain(/*items=*/100, /*threads=*/4);
  EXPECT_EQ(grain.After(0), 1U);
  EXPECT_EQ(grain.After(2), 8U);
  EXPECT_EQ(grain.After(UINT64_MAX), 16U);
  EXPECT_EQ(Grain(/*items=*/3, /*threads=*/2).After(2), 1U);
  EXPECT_EQ(Grain(/*items=*/100, /*threads=*/200, /*unit=*/4).After(50), 4U);
}

}  // namespace
}  // namespace weft::internal
