// Each test is a whole process: `Main` and then exit(), as the runtime does it.

#include "weft/main_scope.h"

#include <cstdio>
#include <cstdlib>

#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread.h"

namespace weft::test {
namespace {

void Say(const char* word) {
  static const struct Static {
    ~Static() { std::fputs("[statics end]", stderr); }
  } announces_the_end;
  std::fputs(word, stderr);
}

absl::Notification main_is_returning;

void ExpectOutput(void (*main)(), const char* output) {
  const auto program = [main] {
    Say("");
    {
      const MainScope scope;
      main();
      Say("main ");
      main_is_returning.Notify();
    }
    std::exit(0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0),
              std::string(output) + "\\[statics end\\]");
}

// Long enough for a process that does not wait to be gone.
void OutliveMain() {
  main_is_returning.WaitForNotification();
  absl::SleepFor(absl::Milliseconds(50));
}

void Forever() { absl::SleepFor(absl::InfiniteDuration()); }

TEST(MainScopeDeathTest, ADetachedForegroundThreadEndsBeforeStaticsDo) {
  ExpectOutput(
      [] {
        EXPECT_OK(SpawnDetached({.foreground = true}, [] {
          AtRuntimeTeardown([] {
            OutliveMain();
            Say("thread_local ");
          });
          OutliveMain();
          Say("body ");
        }));
      },
      "main body thread_local ");
}

TEST(MainScopeDeathTest, WaitsForThreadsStartedWhileItWaits) {
  ExpectOutput(
      [] {
        EXPECT_OK(SpawnDetached({.foreground = true}, [] {
          OutliveMain();
          Say("first ");
          EXPECT_OK(SpawnDetached({.foreground = true}, [] {
            OutliveMain();
            Say("second ");
          }));
        }));
      },
      "main first second ");
}

TEST(MainScopeDeathTest, ABackgroundThreadNeverHoldsTheExit) {
  ExpectOutput([] { EXPECT_OK(SpawnDetached(Forever)); }, "main ");
}

TEST(MainScopeDeathTest, AThreadMayChangeSides) {
  ExpectOutput(
      [] {
        auto thread = Must(Spawn([] {
          OutliveMain();
          Say("promoted ");
          EXPECT_OK(CurrentThread().SetForeground(false));
          Forever();
        }));
        EXPECT_OK(thread.ref().SetForeground(true));
        EXPECT_OK(thread.Detach());
        EXPECT_OK(CurrentThread().SetForeground(true));  // Not waited for.
      },
      "main promoted ");
}

TEST(MainScopeDeathTest, ExitWaitsForNobody) {
  ExpectOutput(
      [] {
        EXPECT_OK(SpawnDetached({.foreground = true}, Forever));
        Say("exit ");
        std::exit(0);
      },
      "exit ");
}

TEST(MainScope, AnOwnerCanStillJoinAfterwards) {
  Thread<int> thread;
  {
    const MainScope scope;
    thread = Must(Spawn({.foreground = true}, [] { return 3; }));
    EXPECT_TRUE(thread.ref().foreground());
  }
  EXPECT_TRUE(thread.WaitFor(absl::ZeroDuration()));
  EXPECT_EQ(Must(thread.Join()), 3);
  EXPECT_ERROR(Spawn({.foreground = true}, [] {}), kFailedPrecondition,
               "MainScope");
}

TEST(MainScope, AnInnerOneLeavesItsThreadInTheForeground) {
  const MainScope scope;
  Must(Spawn({.foreground = true}, [] {
    {
      const MainScope inner;
    }
    EXPECT_TRUE(CurrentThread().foreground());
  }));
}

TEST(MainScope, EndedThreadsDoNotPileUp) {
  const MainScope scope;
  const int64_t before = LiveAllocations();
  for (int i = 0; i < 200; ++i) Must(Spawn({.foreground = true}, [] {}));
  EXPECT_LT(LiveAllocations(), before + 20);
}

}  // namespace
}  // namespace weft::test
