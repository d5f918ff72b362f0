#include "weft/context/spare_references.h"

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "weft/context/context_map.h"

namespace weft::internal {
namespace {

TEST(SpareReferences, CopiesAndReturnsLeaveTheSharedCountAlone) {
  const ContextMap map(new ContextValue<int>(1, 0));
  SpareReferences spare;
  spare.Keep(spare.Copy(map));
  const size_t count = map->references;
  ContextMap copy = spare.Copy(map);
  EXPECT_EQ(map->references, count);
  spare.Keep(std::move(copy));
  EXPECT_EQ(map->references, count);
  spare.Release();
  EXPECT_EQ(map->references, 1U);
}

TEST(SpareReferences, TheValueEndsWithTheLastCopyOrSpare) {
  const auto value = std::make_shared<int>();
  ContextMap map(new ContextValue<std::shared_ptr<int>>(1, value));
  SpareReferences spare;
  std::vector<ContextMap> copies;
  for (int i = 0; i < 3000; ++i) copies.push_back(spare.Copy(map));
  copies.clear();
  spare.Keep(std::move(map));
  EXPECT_EQ(value.use_count(), 2);
  spare.Release();
  EXPECT_EQ(value.use_count(), 1);
}

}  // namespace
}  // namespace weft::internal
