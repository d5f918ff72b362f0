#include "weft/timer/timer_heap.h"

#include <chrono>
#include <cstddef>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "weft/timer/timer.h"

namespace weft::internal {
namespace {

struct Item {
  size_t heap_index = 0;
  int due = 0;
};

Timer::Clock::time_point At(int seconds) {
  return Timer::Clock::time_point(std::chrono::seconds(seconds));
}

TEST(TimerHeap, AgreesWithASortedSetWhateverLeaves) {
  std::mt19937 random(1);
  std::vector<Item> items(20'000);
  TimerHeap<Item> heap;
  std::set<std::pair<int, Item*>> model;  // Ties go by age, as addresses do.
  const auto remove = [&](Item& item) {
    if (model.erase({item.due, &item}) > 0) heap.Remove(item);
  };
  for (size_t i = 0; i < items.size(); ++i) {
    items[i].due = static_cast<int>(random() % 500);
    ASSERT_TRUE(heap.Add(items[i], At(items[i].due)));
    model.emplace(items[i].due, &items[i]);
    ASSERT_EQ(&heap.top(), model.begin()->second);
    remove(items[random() % (i + 1)]);
  }
  while (!model.empty()) {
    ASSERT_EQ(&heap.top(), model.begin()->second);
    ASSERT_EQ(heap.top_due(), At(heap.top().due));
    remove(heap.top());
  }
  EXPECT_TRUE(heap.empty());
}

TEST(Timer, ADelayOfAnySizeGivesATime) {
  EXPECT_EQ(Timer::After(absl::Seconds(2), At(1)), At(3));
  EXPECT_EQ(Timer::After(-absl::InfiniteDuration(), At(1)), At(1));
  for (const absl::Duration delay :
       {absl::InfiniteDuration(), absl::Hours(24 * 365) * 1000}) {
    EXPECT_EQ(Timer::After(delay, At(1)), Timer::Clock::time_point::max());
  }
}

}  // namespace
}  // namespace weft::internal
