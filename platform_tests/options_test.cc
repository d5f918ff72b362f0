// Each option, as the OS sees it from the body's first instruction.

#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "weft/test/testing.h"
#include "weft/thread.h"

namespace weft::test {
namespace {

// Expects the start to fail with the body unrun and already destroyed.
absl::Status FailedStart(Options options) {
  bool is_destroyed = false;
  options.on_exit = [] { ADD_FAILURE() << "on_exit ran"; };
  const auto thread = Spawn(
      std::move(options), [held = WhenDestroyed([&] { is_destroyed = true; })] {
        ADD_FAILURE() << "the body ran";
      });
  EXPECT_TRUE(is_destroyed);
  return thread.status();
}

TEST(Name, ReachesTheOs) {
  EXPECT_EQ(Must(Must(Spawn({.name = "indexer"}, OsThreadName)).Join()),
            "indexer");
  EXPECT_EQ(Must(Must(Spawn({.name = "工作线程"}, OsThreadName)).Join()),
            "工作线程");
}

TEST(Name, IsCutBetweenCharactersAndKeptWhole) {
  const std::string name = "fourteen-bytes€abc";
  ASSERT_EQ(name.size(), 20U);
  auto thread = Must(Spawn({.name = name}, OsThreadName));
  EXPECT_EQ(thread.ref().name(), name);
  EXPECT_EQ(Must(thread.Join()), HostOs() == Os::kLinux     ? "fourteen-bytes"
                                 : HostOs() == Os::kFreebsd ? name.substr(0, 19)
                                                            : name);
  const std::string huge(100'000, 'x');
  EXPECT_EQ(Must(Spawn({.name = huge}, [] {})).ref().name(), huge);
}

TEST(Name, IsNeitherInheritedNorGivenToTheProcess) {
  const std::string process = OsThreadName();
  auto parent = Must(Spawn({.name = "parent"}, [] {
    return Must(Spawn([] { return CurrentThread().name(); })).Join();
  }));
  EXPECT_EQ(Must(parent.Join()), "");
  EXPECT_EQ(OsThreadName(), process);
}

TEST(Name, MustBeText) {
  EXPECT_ERROR(FailedStart({.name = std::string("a\0b", 3)}), kInvalidArgument,
               "NUL");
  for (const char* const broken :
       {"\xff", "a\x80", "\xc3", "\xc0\xaf", "\xe2\x82z", "\xed\xa0\x80",
        "\xf4\x90\x80\x80"}) {
    EXPECT_ERROR(FailedStart({.name = broken}), kInvalidArgument, "UTF-8");
  }
  EXPECT_OK(Spawn({.name = "\x7f\xc2\x80\xef\xbf\xbf\xf4\x8f\xbf\xbf"}, [] {}));
}

TEST(Stack, TheBodyCanUseAllThatWasAsked) {
  for (const size_t size : {1, 4096, 65'536, 100'001, 3 << 20, 20 << 20}) {
    auto thread = Must(
        Spawn({.stack_size = size}, UseStack, IsSanitized() ? size / 2 : size));
    EXPECT_GE(thread.ref().stack_size(), size);
    EXPECT_OK(thread.Join());
  }
}

TEST(Stack, TheBodyCanUseAllThatIsReported) {
  auto thread = Must(Spawn({.stack_size = 1'500'000}, [] {
    const size_t size = CurrentThread().stack_size();
    UseStack(IsSanitized() ? size / 2 : size - (16 << 10));
    return size;
  }));
  EXPECT_LT(Must(thread.Join()), 2'000'000U);
}

TEST(Stack, TheDefaultIsWhatLinuxGives) {
  auto thread = Must(Spawn(UseStack, IsSanitized() ? 3 << 20 : 8 << 20));
  EXPECT_GE(thread.ref().stack_size(), size_t{8} << 20);
  EXPECT_OK(thread.Join());
}

TEST(Stack, IsReservedAndNotCommitted) {
  if (IsSanitized())
    GTEST_SKIP() << "a sanitizer has its own memory for each stack";
  const Usage before = MeasureUsage();
  absl::Notification may_end;
  std::vector<Thread<>> threads(200);
  for (Thread<>& thread : threads) {
    thread = Must(Spawn({.stack_size = 64 << 20, .on_start = [] {}},
                        [&] { may_end.WaitForNotification(); }));
  }
  const Usage during = MeasureUsage();
  may_end.Notify();
  // Of 12,800 MiB. qemu keeps a record of every page, and Wine clears 1 MiB
  // each.
  EXPECT_LT(during.resident_bytes - before.resident_bytes,
            (IsEmulated() || HostOs() == Os::kWindows ? 512 : 32) << 20);
}

TEST(Stack, ASizeThatCannotBeRepresentedIsRefused) {
  EXPECT_ERROR(FailedStart({.stack_size = SIZE_MAX}), kInvalidArgument,
               "stack_size");
  EXPECT_ERROR(FailedStart({.stack_size = SIZE_MAX - 8192}), kInvalidArgument,
               "stack_size");
}

TEST(Priority, ReachesTheOs) {
  if (HostOs() == Os::kFreebsd) {
    EXPECT_ERROR(FailedStart({.priority = Priority::kLowest}), kUnimplemented,
                 "priority");
    return;
  }
  std::vector<int> seen;
  for (const Priority priority :
       {Priority::kLowest, Priority::kBelowNormal, Priority::kNormal,
        Priority::kAboveNormal, Priority::kHighest}) {
    auto thread = Spawn({.priority = priority}, OsPriority);
    if (priority > Priority::kNormal &&
        absl::IsPermissionDenied(thread.status()))
      break;
    ASSERT_OK(thread);
    EXPECT_EQ(thread->ref().priority(), priority);
    const int now = Must(thread->Join());
    EXPECT_TRUE(seen.empty() || now > seen.back()) << now;
    seen.push_back(now);
  }
  EXPECT_ERROR(FailedStart({.priority = Priority(7)}), kInvalidArgument,
               "priority");
}

TEST(PriorityDeathTest, ARefusalFailsTheStart) {
  EXPECT_IN_NEW_PROCESS([] {
    if (DropPrivileges()) {
      EXPECT_ERROR(
          FailedStart({.name = "urgent", .priority = Priority::kHighest}),
          kPermissionDenied, "\"urgent\": priority: setpriority");
    } else if (HostOs() != Os::kFreebsd) {
      EXPECT_OK(Spawn({.priority = Priority::kHighest}, [] {}));
    }
  });
}

TEST(Affinity, APinnedCreatorCanSendItsChildToAnyOfTheProcesssCpus) {
  const std::vector<int> cpus = OsAffinity();
  if (cpus.empty()) {
    EXPECT_ERROR(FailedStart({.affinity = {0}}), kUnimplemented, "affinity");
    return;
  }
  auto creator = Must(Spawn([&] {
    OsPin(cpus.front());
    for (int round = 0; round < 10; ++round) {
      for (const int cpu : cpus) {
        auto child = Must(Spawn({.affinity = {cpu, cpu}}, [] {
          return std::pair(OsCurrentCpu(), OsAffinity());
        }));
        EXPECT_EQ(child.ref().affinity(), std::vector{cpu});
        EXPECT_EQ(Must(child.Join()), std::pair(cpu, std::vector{cpu}));
      }
    }
  }));
}

TEST(Affinity, ACpuThatTheProcessLacksIsRefused) {
  if (OsAffinity().empty()) GTEST_SKIP() << "this OS cannot pin threads";
  for (const int cpu : {-1, 5000, 1 << 30}) {
    EXPECT_ERROR(FailedStart({.affinity = {OsAffinity().front(), cpu}}),
                 kInvalidArgument, "CPU " + std::to_string(cpu));
  }
}

TEST(FloatingPoint, TheEnvironmentIsTheCreators) {
  const auto third = [] {
    volatile double one = 1;
    volatile double quotient = one / 3;
    return std::pair(std::fegetround(), +quotient);
  };
  const auto nearest = third();
  std::fesetround(FE_UPWARD);
  const auto upward = third();
  auto thread = Spawn(third);
  std::fesetround(FE_TONEAREST);
  EXPECT_NE(upward.second, nearest.second);
  EXPECT_EQ(Must(thread->Join()), upward);
}

TEST(OnStart, HasRunOnTheThreadWhenSpawnReturns) {
  uint64_t ran_on = 0;
  auto thread =
      Must(Spawn({.on_start = [&] { ran_on = OsThreadId(); }}, [] {}));
  EXPECT_EQ(ran_on, thread.ref().os_id());
}

TEST(OnStart, AFailureFailsTheStartAndKeepsItsDetails) {
  absl::Status failure = absl::UnavailableError("no COM");
  failure.SetPayload("hresult", absl::Cord("7"));
  const std::function<absl::Status()> on_start = [&] { return failure; };
  const absl::Status status = FailedStart({.on_start = on_start});
  EXPECT_ERROR(status, kUnavailable, "on_start: no COM");
  EXPECT_TRUE(status.GetPayload("hresult").has_value());
}

TEST(Foreground, NeedsAMainScope) {
  EXPECT_ERROR(FailedStart({.foreground = true}), kFailedPrecondition,
               "MainScope");
  EXPECT_ERROR(CurrentThread().SetForeground(true), kFailedPrecondition,
               "MainScope");
}

}  // namespace
}  // namespace weft::test
