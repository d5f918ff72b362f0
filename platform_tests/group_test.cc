#include <atomic>
#include <memory>
#include <stdexcept>
#include <stop_token>

#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread_group.h"

namespace weft::test {
namespace {

absl::Status AfterStop(std::stop_token stop, absl::Status status) {
  AwaitStop(stop);
  return status;
}

TEST(Group, JoinWaitsForAllIncludingThoseThatMembersStart) {
  ThreadGroup group;
  std::atomic<int> exits = 0;
  const Options options = {.on_exit = [&] { ++exits; }};
  for (int i = 0; i < 10; ++i) {
    ASSERT_OK(
        group.Spawn(options, [&] { return group.Spawn(options, [] {}); }));
  }
  EXPECT_OK(group.Join());
  EXPECT_EQ(exits, 20);
}

TEST(Group, TheFirstFailureStopsTheRestAndLaterOnesAreLogged) {
  const CapturedLog log;
  ThreadGroup group;
  ASSERT_OK(group.Spawn(AfterStop, absl::DataLossError("later")));
  ASSERT_OK(group.Spawn(AfterStop, absl::CancelledError("quiet")));
  ASSERT_OK(group.Spawn([] { return absl::NotFoundError("first"); }));
  EXPECT_EQ(group.Join(), absl::NotFoundError("first"));
  EXPECT_TRUE(log.Has("later"));
  EXPECT_FALSE(log.Has("quiet"));
  EXPECT_FALSE(log.Has("first"));

  ASSERT_OK(group.Spawn(
      [](std::stop_token stop) { EXPECT_FALSE(stop.stop_requested()); }));
  EXPECT_OK(group.Join());
}

TEST(Group, AnExitCallIsAFailure) {
  ThreadGroup group;
  ASSERT_OK(group.Spawn(AfterStop, absl::OkStatus()));
  ASSERT_OK(group.Spawn({.name = "quitter"}, ExitCalls().front().exit));
  EXPECT_ERROR(group.Join(), kAborted, "quitter");
}

TEST(Group, AFailedStartIsNot) {
  ThreadGroup group;
  EXPECT_ERROR(group.Spawn({.name = "\xff"}, [] {}), kInvalidArgument, "name");
  EXPECT_FALSE(
      group.Spawn({.on_start = [] { return absl::UnknownError(""); }}, [] {})
          .ok());
  EXPECT_OK(group.Join());
}

TEST(Group, WaitsCanTimeOutAndAStopReachesLateMembers) {
  ThreadGroup group;
  EXPECT_TRUE(group.WaitFor(absl::ZeroDuration()));
  ASSERT_OK(group.Spawn(AfterStop, absl::OkStatus()));
  EXPECT_FALSE(group.WaitFor(absl::ZeroDuration()));
  EXPECT_FALSE(group.WaitFor(absl::Milliseconds(10)));
  group.RequestStop();
  ASSERT_OK(group.Spawn(AfterStop, absl::OkStatus()));
  EXPECT_TRUE(group.WaitFor(absl::InfiniteDuration()));
}

TEST(Group, DestructionStopsJoinsAndLogs) {
  const CapturedLog log;
  {
    ASSERT_OK(ThreadGroup().Spawn(AfterStop, absl::DataLossError("unseen")));
  }
  EXPECT_TRUE(log.Has("unseen"));
}

TEST(Group, AMemberCannotJoinItButMayDestroyIt) {
  absl::Notification is_last;
  absl::Notification is_gone;
  auto group = std::make_shared<ThreadGroup>();
  ASSERT_OK(group->Spawn(AfterStop, absl::OkStatus()));
  ASSERT_OK(
      group->Spawn({.on_exit = [&] { is_gone.Notify(); }}, [&is_last, group] {
        is_last.WaitForNotification();
        EXPECT_ERROR(group->Join(), kFailedPrecondition, "its own group");
      }));
  group = nullptr;
  is_last.Notify();
  is_gone.WaitForNotification();
}

TEST(Group, EndedMembersDoNotPileUp) {
  ThreadGroup group;
  const int64_t before = LiveAllocations();
  for (int i = 0; i < 400; ++i) {
    absl::Notification has_run;
    ASSERT_OK(group.Spawn({.on_exit = [&] { has_run.Notify(); }}, [] {}));
    has_run.WaitForNotification();
  }
  // Only a start reaps, and the last members may be slow to exit.
  EXPECT_TRUE(Eventually([&] {
    EXPECT_OK(group.Spawn([] {}));
    TrimStackCache();
    return LiveAllocations() < before + 200;
  }));
}

TEST(Group, AnEndingMemberIsStillAMember) {
  ThreadGroup group;
  const auto on_exit = [&] {
    for (int i = 0; i < 1000; ++i)
      ASSERT_TRUE(absl::IsFailedPrecondition(group.Join()));
  };
  ASSERT_OK(group.Spawn({.on_exit = on_exit}, [] {}));
  EXPECT_OK(group.Join());
}

#ifdef ABSL_HAVE_EXCEPTIONS

TEST(Group, AForwardedExceptionIsAFailure) {
  const CapturedLog log;
  const Options options = {.on_exception = OnException::kRethrowInJoin};
  ThreadGroup group;
  ASSERT_OK(group.Spawn(options, [](std::stop_token stop) {
    AfterStop(stop, {}).IgnoreError();
    throw std::logic_error("second");
  }));
  ASSERT_OK(group.Spawn(options, [] { throw std::range_error("first"); }));
  EXPECT_THROW(group.Join().IgnoreError(), std::range_error);
  EXPECT_TRUE(log.Has("second"));
}

TEST(GroupDeathTest, AnExceptionThatNobodyCollectsTerminates) {
  ExitWith42OnTerminate();
  EXPECT_EXIT(ThreadGroup()
                  .Spawn({.on_exception = OnException::kRethrowInJoin},
                         [] {
                           ExitWith42OnTerminate();
                           throw 1;
                         })
                  .IgnoreError(),
              testing::ExitedWithCode(42), "");
}

#endif

}  // namespace
}  // namespace weft::test
