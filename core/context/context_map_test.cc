#include "weft/context/context_map.h"

#include <cstdint>
#include <map>
#include <random>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(ContextMap, AgreesWithAStdMapAndLeavesOldVersionsAlone) {
  std::mt19937_64 random(1);
  ContextMap map;
  std::map<uint64_t, ContextMap> model;
  const auto find = [](const ContextMap& in, uint64_t key) {
    const ContextMap* const place = FindValue(in, key);
    return place != nullptr ? *place : nullptr;
  };
  for (int step = 0; step < 5000; ++step) {
    // Some keys differ only in their highest bits.
    const uint64_t key = 1 + random() % 20 + (random() % 3 << 61);
    ContextMap value;
    if (random() % 3 != 0) value = ContextMap(new ContextValue<int>(key, 0));
    const ContextMap old = map;
    map = WithEntry(map, key, value);
    ASSERT_EQ(find(old, key), model[key]);
    model[key] = value;
    for (const auto& [id, entry] : model) ASSERT_EQ(find(map, id), entry);
  }
  for (const auto& [key, entry] : model) map = WithEntry(map, key, nullptr);
  EXPECT_EQ(map, nullptr);
}

}  // namespace
}  // namespace weft::internal
