#include "weft/backends/posix/idle_stacks.h"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "weft/backends/posix/stack.h"

namespace weft::backend::posix {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr size_t kMiB = 1 << 20;
constexpr IdleStacks::Clock::time_point kStart;

TEST(SizeClass, IsAtMostAnEighthLargerAndGrowsWithTheSize) {
  SizeClass last = SizeClass::For(4096);
  for (size_t bytes = 4096; bytes < SIZE_MAX / 4; bytes += bytes / 37) {
    const SizeClass size_class = SizeClass::For(bytes);
    ASSERT_GE(size_class.bytes, bytes);
    ASSERT_LE(size_class.bytes, bytes + bytes / 8);
    ASSERT_LT(size_class.index, SizeClass::kCount);
    ASSERT_EQ(size_class.index, last.index + (size_class.bytes > last.bytes));
    last = size_class;
  }
  EXPECT_EQ(SizeClass::For(8 * kMiB).bytes, 8 * kMiB);
}

class IdleStacksTest : public testing::Test {
 protected:
  Stack* Make(size_t size, size_t resident) {
    Stack& stack = stacks_.emplace_back();
    stack.size = stack.writable = size;
    stack.size_class = SizeClass::For(size).index;
    stack.resident = resident;
    stack.is_warm = resident > 0;
    return &stack;
  }
  Stack* Add(size_t size, size_t resident) {
    idle_.Add(Make(size, resident));
    return &stacks_.back();
  }
  Stack* Take(size_t size) { return idle_.Take(SizeClass::For(size).index); }

  std::deque<Stack> stacks_;
  IdleStacks idle_;
};

TEST_F(IdleStacksTest, GivesTheStackOfTheRightSizeWithTheMostPages) {
  Stack* const older = Add(kMiB, 8192);
  Stack* const newer = Add(kMiB, 8192);
  Stack* const without_pages = Add(kMiB, 0);
  Stack* const cut_short = Make(kMiB, 4096);
  cut_short->is_warm = false;
  idle_.Add(cut_short);
  Add(2 * kMiB, 8192);
  for (Stack* const expected : {newer, older, cut_short, without_pages}) {
    EXPECT_EQ(Take(kMiB), expected);
  }
  EXPECT_EQ(Take(kMiB), nullptr);
  EXPECT_EQ(idle_.mapped(), 2 * kMiB + kGuardBytes);
}

TEST_F(IdleStacksTest, TheOldestStacksLoseTheirPagesOnceOverBudget) {
  Stack* const first = Add(8 * kMiB, kMiB / 2);
  Stack* const second = Add(8 * kMiB, kMiB / 2);
  for (int i = 0; i < 29; ++i) Add(8 * kMiB, kMiB);
  EXPECT_THAT(idle_.TakeOverBudget(), IsEmpty());
  Add(8 * kMiB, 4096);
  EXPECT_THAT(idle_.TakeOverBudget(), ElementsAre(first, second));
  EXPECT_THAT(idle_.TakeOverBudget(), IsEmpty());
}

TEST_F(IdleStacksTest, WritableBytesCountIfMemoryMayBeLocked) {
  Stack* const first = Add(8 * kMiB, 4096);
  for (int i = 0; i < 3; ++i) Add(8 * kMiB, 4096);
  EXPECT_THAT(idle_.TakeOverBudget(), IsEmpty());
  idle_.set_may_lock(true);
  EXPECT_THAT(idle_.TakeOverBudget(), ElementsAre(first));
}

TEST_F(IdleStacksTest, ProtectsOnlyWhatTheBudgetCouldNotHold) {
  const Stack& stack = *Make(8 * kMiB, 4096);
  EXPECT_FALSE(idle_.ShouldProtect(stack, /*in_use=*/100));
  idle_.set_may_lock(true);
  EXPECT_FALSE(idle_.ShouldProtect(stack, /*in_use=*/2));
  EXPECT_TRUE(idle_.ShouldProtect(stack, /*in_use=*/3));
  for (int i = 0; i < 3; ++i) Add(8 * kMiB, 4096);
  EXPECT_TRUE(idle_.ShouldProtect(stack, /*in_use=*/0));
}

TEST_F(IdleStacksTest, StacksWithoutPagesAreUnmappedFirst) {
  Stack* const with_pages = Add(kMiB, 4096);
  Stack* const without_pages = Add(kMiB, 0);
  EXPECT_THAT(idle_.TakeSurplus(3 * kMiB, kStart), IsEmpty());
  EXPECT_THAT(idle_.TakeSurplus(2 * kMiB, kStart), ElementsAre(without_pages));
  EXPECT_THAT(idle_.TakeSurplus(0, kStart), ElementsAre(with_pages));
}

TEST_F(IdleStacksTest, OneStackTooManySendsAWholeBatchAway) {
  for (size_t i = 0; i < IdleStacks::kMaxStacks; ++i) Add(kMiB, 0);
  EXPECT_THAT(idle_.TakeSurplus(SIZE_MAX, kStart), IsEmpty());
  Add(kMiB, 0);
  EXPECT_EQ(idle_.TakeSurplus(SIZE_MAX, kStart).size(), IdleStacks::kBatchSize);
  EXPECT_THAT(idle_.TakeSurplus(SIZE_MAX, kStart), IsEmpty());
}

TEST_F(IdleStacksTest, AStackThatNobodyWantsIsUnmappedInTime) {
  Stack* const old = Add(kMiB, 4096);
  const auto later = kStart + IdleStacks::kMaxIdleTime;
  Add(kMiB, 4096)->idle_since = later;
  EXPECT_THAT(idle_.TakeSurplus(SIZE_MAX, later), IsEmpty());
  EXPECT_THAT(idle_.TakeSurplus(SIZE_MAX, later + std::chrono::seconds(1)),
              ElementsAre(old));
}

TEST_F(IdleStacksTest, NewStacksAreCutAsNeighboursFromSpareSpace) {
  char space[100];
  idle_.ExchangeSpare(space);
  EXPECT_EQ(idle_.CutFromSpare(40).data(), space + 60);
  EXPECT_EQ(idle_.CutFromSpare(40).data(), space + 20);
  EXPECT_TRUE(idle_.CutFromSpare(40).empty());
  EXPECT_EQ(idle_.mapped(), 20U);
}

}  // namespace
}  // namespace weft::backend::posix
