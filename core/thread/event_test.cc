#include "weft/thread/event.h"

#include <memory>
#include <thread>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(Event, AWaitTimesOutUntilItIsSet) {
  Event event;
  EXPECT_FALSE(event.WaitFor(-absl::InfiniteDuration()));
  EXPECT_FALSE(event.WaitFor(absl::Milliseconds(1)));
  event.Set();
  EXPECT_TRUE(event.WaitFor(absl::ZeroDuration()));
}

TEST(Event, SetMayRaceWithATimeoutAndWithDestruction) {
  for (int round = 0; round < 300; ++round) {
    auto event = std::make_unique<Event>();
    int written = -1;
    const std::jthread setter([&, &set = *event] {
      absl::SleepFor(absl::Microseconds(round));
      written = round;
      set.Set();
    });
    while (!event->WaitFor(absl::Microseconds(20))) {
    }
    event = nullptr;
    EXPECT_EQ(written, round);
  }
}

}  // namespace
}  // namespace weft::internal
