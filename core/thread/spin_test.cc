#include "weft/thread/spin.h"

#include <algorithm>
#include <chrono>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

using Clock = SpinPolicy::Clock;
using std::chrono::microseconds;
using std::chrono::milliseconds;

struct FakeMachine {
  Clock::time_point Now() const { return now; }
  void Relax() { now += microseconds(1); }
  void GiveWay() {
    ++yields;
    now += yield_takes;
  }

  Clock::time_point now;
  Clock::duration yield_takes = {};
  int yields = 0;
};

class Spin : public testing::Test {
 protected:
  // Waits for something that takes `wait`. Returns how long it spun.
  Clock::duration WaitFor(Clock::duration wait) {
    const Clock::time_point start = machine_.now;
    policy_.SpinUntil(machine_, [&] { return machine_.now >= start + wait; });
    const Clock::duration spun = machine_.now - start;
    machine_.now = std::max(machine_.now, start + wait);
    return spun;
  }

  FakeMachine machine_;
  SpinPolicy policy_;
};

TEST_F(Spin, EndsWithTheWaitOrAtItsBoundAndYieldsOnce) {
  EXPECT_EQ(WaitFor(microseconds(1)), microseconds(1));
  EXPECT_EQ(machine_.yields, 0);
  EXPECT_EQ(WaitFor(milliseconds(1)), SpinPolicy::kMaxSpin + microseconds(1));
  EXPECT_EQ(machine_.yields, 1);
}

TEST_F(Spin, OneLongWaitAmongShortOnesCostsThemNothing) {
  for (int i = 0; i < 100; ++i) {
    WaitFor(microseconds(60));
    ASSERT_EQ(WaitFor(microseconds(5)), microseconds(5));
  }
}

TEST_F(Spin, WaitsThatAreAlwaysLongAreHardlySpunOn) {
  Clock::duration spun = {};
  for (int i = 0; i < 10'000; ++i) spun += WaitFor(milliseconds(1));
  EXPECT_LT(spun, milliseconds(12));

  // And once they get short, spinning comes back.
  machine_.now += SpinPolicy::kMaxRest;
  for (int i = 0; i < 10; ++i)
    EXPECT_EQ(WaitFor(microseconds(5)), microseconds(5));
}

TEST_F(Spin, YieldsThatLoseATimeSliceBecomeRare) {
  machine_.yield_takes = milliseconds(3);
  while (machine_.now < Clock::time_point(milliseconds(1000)))
    WaitFor(microseconds(10));
  EXPECT_LT(machine_.yields, 25);
}

}  // namespace
}  // namespace weft::internal
