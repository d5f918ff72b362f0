#include <atomic>
#include <stop_token>
#include <thread>
#include <vector>

#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_hook.h"

namespace weft::test {
namespace {

TEST(Hooks, NestAroundEveryWeftThreadWhileRegistered) {
  Trace trace;
  Registration a = AddThreadHook({trace.Adder("(a"), trace.Adder("a)")});
  Registration b = AddThreadHook({trace.Adder("(b"), trace.Adder("b)")});
  Must(Spawn(trace.Adder("1")));
  std::thread(trace.Adder("foreign")).join();
  a = {};
  Must(Spawn(trace.Adder("2")));
  b = {};
  Must(Spawn(trace.Adder("3")));
  EXPECT_EQ(trace.text(), "(a (b 1 b) a) foreign (b 2 b) 3");
}

TEST(Hooks, AnExitRunsExactlyWhereItsStartDid) {
  Trace trace;
  Registration old = AddThreadHook(
      {trace.Adder("(old"),
       [&, held = WhenDestroyed(trace.Adder("freed"))] { trace.Add("old)"); }});
  absl::Notification may_end;
  auto thread = Must(Spawn([&] { may_end.WaitForNotification(); }));
  old = {};
  const Registration late =
      AddThreadHook({trace.Adder("(late"), trace.Adder("late)")});
  may_end.Notify();
  EXPECT_OK(thread.Join());
  EXPECT_EQ(trace.text(), "(old old) freed");
}

TEST(Hooks, StayPairedWhenOnStartFails) {
  Trace trace;
  const Registration hook = AddThreadHook({trace.Adder("("), trace.Adder(")")});
  EXPECT_FALSE(
      Spawn({.on_start = [] { return absl::UnknownError(""); }}, [] {}).ok());
  EXPECT_EQ(trace.text(), "( )");
}

TEST(Hooks, MayComeAndGoWhileThreadsDo) {
  std::atomic<int> starts = 0;
  std::atomic<int> exits = 0;
  auto churn = Must(Spawn([&](std::stop_token stop) {
    while (!stop.stop_requested()) {
      const Registration hook =
          AddThreadHook({[&] { ++starts; }, [&] { ++exits; }});
      std::this_thread::yield();
    }
  }));
  while (starts < Scaled(1000)) Must(Spawn([] {}));
  churn = {};
  EXPECT_EQ(starts, exits);
}

// If adding or removing one took time for each of the others, this would not
// end.
TEST(Hooks, ThereCanBeVeryMany) {
  int starts = 0;
  std::vector<Registration> hooks(Scaled(500'000));
  for (Registration& hook : hooks) hook = AddThreadHook({[&] { ++starts; }});
  Must(Spawn([] {}));
  EXPECT_EQ(starts, std::ssize(hooks));
}

}  // namespace
}  // namespace weft::test
