#include "weft/executor/turns.h"

#include <chrono>
#include <cstdint>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

using Clock = Turns::Clock;
using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr Clock::time_point kStart;

TEST(Turns, AQueueThatWaitedLongGetsALongTurn) {
  Turns turns;
  turns.Restart(kStart);
  EXPECT_TRUE(turns.IsOver(kStart + Turns::kSlice));
  const Clock::time_point later = kStart + milliseconds(100);
  for (const Turn turn : {Turn::kOutside, Turn::kNeighbour, Turn::kOldest}) {
    turns.Advance(later, /*is_recursing=*/false);
    EXPECT_EQ(turns.current(), turn);
    EXPECT_FALSE(turns.IsOver(later + milliseconds(49)));
    EXPECT_TRUE(turns.IsOver(later + milliseconds(50)));
  }
}

TEST(Turns, TheNewestTasksAreOwedTimeOnlyForARecursion) {
  for (const bool is_recursing : {false, true}) {
    Turns turns;
    turns.Restart(kStart);
    for (int i = 0; i < 3; ++i) turns.Advance(kStart, false);
    turns.Advance(kStart + milliseconds(100), is_recursing);
    EXPECT_EQ(turns.current(), Turn::kNewest);
    EXPECT_EQ(turns.IsOver(kStart + milliseconds(102)), !is_recursing);
  }
}

TEST(ClockPacer, ReadsRarelyAmongShortTasksAndAlwaysAmongLongOnes) {
  ClockPacer pacer;
  Clock::time_point now = kStart;
  const auto count_reads = [&](int tasks, Clock::duration each) {
    int reads = 0;
    for (int i = 0; i < tasks; ++i) {
      now += each;
      const auto tick = static_cast<uint32_t>((now - kStart) / milliseconds(4));
      if (!pacer.IsDue(tick)) continue;
      pacer.NoteRead(now, tick);
      ++reads;
    }
    return reads;
  };
  EXPECT_LT(count_reads(6400, std::chrono::nanoseconds(50)), 110);
  EXPECT_EQ(count_reads(10, milliseconds(5)), 10);
  EXPECT_EQ(count_reads(10, microseconds(100)), 10);
}

}  // namespace
}  // namespace weft::internal
