#include "weft/local/index_pool.h"

#include <cstddef>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(IndexPool, GivesTheLowestFreeIndex) {
  IndexPool pool;
  for (size_t i = 0; i < 100; ++i) ASSERT_EQ(pool.Take(), i);
  for (const size_t index : {50, 3, 99, 20}) pool.Return(index);
  for (const size_t index : {3, 20, 50, 99, 100}) EXPECT_EQ(pool.Take(), index);
}

}  // namespace
}  // namespace weft::internal
