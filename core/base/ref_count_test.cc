#include "weft/base/ref_count.h"

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(RefCount, CannotBeRetainedOnceTheLastHolderHasGone) {
  RefCount count(1);
  EXPECT_TRUE(count.TryRetain());
  EXPECT_FALSE(count.Release());
  EXPECT_TRUE(count.Release());
  EXPECT_FALSE(count.TryRetain());
}

}  // namespace
}  // namespace weft::internal
