#include "weft/thread/stop_state.h"

#include <stop_token>
#include <utility>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

struct Counter final : StopListener {
  void OnStop() override { ++calls; }
  int calls = 0;
};

TEST(StopState, AStopGoesDownAndNotUp) {
  const StopPtr root = NewStopState();
  const StopPtr child = NewStopState({.work = root.get()});
  const StopPtr grandchild = NewStopState({.work = child.get()});
  EXPECT_FALSE(grandchild->stop_requested());
  child->RequestStop();
  EXPECT_TRUE(grandchild->stop_requested());
  EXPECT_FALSE(root->stop_requested());
}

TEST(StopState, ListenersAndTokensHearOfEitherParentOnce) {
  const StopPtr work = NewStopState();
  const StopPtr other = NewStopState();
  const StopPtr child = NewStopState({work.get(), other.get()});
  const std::stop_token token = child->token();
  Counter counter;
  ASSERT_TRUE(child->Listen(counter));
  other->RequestStop();
  EXPECT_TRUE(token.stop_requested());
  work->RequestStop();
  EXPECT_EQ(counter.calls, 1);
  child->Unlisten(counter);
  EXPECT_FALSE(child->Listen(counter));
}

TEST(StopState, WorkThatHasEndedPassesOnOnlyAnEarlierStop) {
  for (const bool is_stopped_first : {false, true}) {
    const StopPtr root = NewStopState();
    const StopPtr work = NewStopState({.work = root.get()});
    const StopPtr follower = NewStopState({.work = work.get()});
    const StopPtr connected = NewStopState({.work = work.get()});
    const StopPtr for_good = NewStopState({.other = work.get()});
    const std::stop_token token = connected->token();
    if (is_stopped_first) root->RequestStop();
    work->End();
    root->RequestStop();
    EXPECT_EQ(follower->stop_requested(), is_stopped_first);
    EXPECT_EQ(token.stop_requested(), is_stopped_first);
    EXPECT_TRUE(for_good->stop_requested());
  }
}

TEST(StopState, ALongChainNeedsLittleStack) {
  const StopPtr root = NewStopState();
  StopPtr last = root->Share();
  for (int i = 0; i < 300'000; ++i) last = NewStopState({.work = last.get()});
  const std::stop_token token = last->token();
  root->RequestStop();
  EXPECT_TRUE(token.stop_requested());
}

TEST(StopSlot, AStateThatIsMadeLaterHasTheStop) {
  StopSlot slot;
  EXPECT_TRUE(slot.RequestStop());
  EXPECT_FALSE(slot.RequestStop());
  EXPECT_EQ(slot.state(), nullptr);
  EXPECT_TRUE(slot.GetOrMake().token().stop_requested());
}

}  // namespace
}  // namespace weft::internal
