// A program of its own, since its thread_local data weighs on every thread.

#include "weft/test/testing.h"
#include "weft/thread.h"

namespace weft::test {
namespace {

thread_local volatile char ballast[1 << 20];

TEST(LargeTls, ComesOnTopOfTheStackSize) {
  for (int round = 0; round < 2; ++round) {
    auto thread = Spawn({.stack_size = 64 << 10}, [] {
      const int inherited = ballast[0] + ballast[sizeof(ballast) - 1];
      ballast[0] = 1;
      ballast[sizeof(ballast) - 1] = 2;
      UseStack(64 << 10);
      return 10 * inherited + ballast[0] + ballast[sizeof(ballast) - 1];
    });
    ASSERT_OK(thread);
    EXPECT_EQ(Must(thread->Join()), 3);
  }
}

}  // namespace
}  // namespace weft::test
