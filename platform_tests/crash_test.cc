// InstallCrashReporter. Each crash has a process of its own.

#include <csignal>
#include <cstdlib>
#include <exception>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/debugging/failure_signal_handler.h"
#include "absl/strings/match.h"
#include "absl/synchronization/notification.h"
#include "weft/context.h"
#include "weft/diagnostics.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"

namespace weft::test {

int* volatile nowhere = nullptr;
volatile bool goes_deeper = true;

// These are to be found in stacks, so they have names that a linker keeps.
// NOLINTNEXTLINE(misc-no-recursion)
ABSL_ATTRIBUTE_NOINLINE void Overflow() {
  volatile char frame[200] = {};
  if (goes_deeper) Overflow();
  frame[1] = frame[0];
}
__attribute__((noinline, no_sanitize("null"))) void WriteToNull() {
  *nowhere = 1;
}
__attribute__((noinline, no_sanitize("undefined"))) void CallNull() {
  reinterpret_cast<void (*)()>(nowhere)();
}
ABSL_ATTRIBUTE_NOINLINE void Throw() {
#ifdef ABSL_HAVE_EXCEPTIONS
  throw std::range_error("out of\nrange");
#else
  std::terminate();
#endif
}

namespace {

constinit const ContextLocal<std::string> request("request");
constinit const ContextLocal<std::string> password;

using Crash = void (*)();
const Options kOptions = {.name = "victim", .stack_size = 1 << 20};

void InAThread(Crash crash) {
  Must(Spawn(kOptions, crash)).Join().IgnoreError();
}

void InATask(Crash crash) {
  Must(ThreadPool::Create({.threads = 1, .thread_options = kOptions}))
      ->Schedule(crash)
      .IgnoreError();
}

Future<> CrashOn(ThreadPool& pool, Crash crash) {
  (co_await ResumeOn(pool)).IgnoreError();
  // Otherwise its Future would get the exception.
  [crash]() noexcept { crash(); }();
}
void InACoroutine(Crash crash) {
  CrashOn(*Must(ThreadPool::Create({.threads = 1, .thread_options = kOptions})),
          crash)
      .Get()
      .IgnoreError();
}

// Has `parts` in order, and does not have `absent`.
class Report {
 public:
  using is_gtest_matcher = void;
  bool MatchAndExplain(const std::string& text, std::ostream* /*why*/) const {
    size_t place = 0;
    for (const std::string& part : parts) place = text.find(part, place);
    return place != std::string::npos && !absl::StrContains(text, absent);
  }
  void DescribeTo(std::ostream* out) const {
    *out << testing::PrintToString(parts);
  }
  void DescribeNegationTo(std::ostream* out) const {
    DescribeTo(&(*out << "not "));
  }

  std::vector<std::string> parts;
  std::string absent;
};

// By default, what must be absent is the value that has no label.
testing::Matcher<const std::string&> Says(std::vector<std::string> parts,
                                          std::string absent = "hunter2") {
  return Report{std::move(parts), std::move(absent)};
}

// Under qemu, the maps that Abseil reads show no code, so it finds no names.
std::string IfNamed(const std::string& function) {
  return HasSymbols() && !IsEmulated() ? function : "";
}

// Checks that it ends with the reporter just as it does without.
void Check(void (*place)(Crash), Crash crash,
           const std::vector<std::string>& parts) {
  const auto run = [&](bool reports) {
    if (reports) InstallCrashReporter();
    const auto bound = request.Bind("r-17");
    const auto secret = password.Bind("hunter2");
    place(crash);
  };
  int ending = 0;
  const auto note = [&](int status) { return (ending = status) != 0; };
  if (HostOs() == Os::kWindows && crash == Overflow) {
    ending = static_cast<int>(
        0xC00000FD);  // Left to itself, Wine ends only the thread.
  } else {
    EXPECT_EXIT(run(false), note, "");
  }
  // ThreadSanitizer's own handler can run after an overflow only on the stack
  // that we give it.
  const auto is_the_same = [&](int status) {
    return status == ending ||
           (IsSanitized() && crash == Overflow && status != 0);
  };
  EXPECT_EXIT(run(true), is_the_same, Says(parts));
}

class CrashDeathTest : public testing::TestWithParam<void (*)(Crash)> {
 protected:
  static void CheckReport(Crash crash, const std::string& cause,
                          const std::string& advice,
                          const std::string& function) {
    Check(GetParam(), crash,
          {"weft: " + cause, " in thread ", "\"victim", advice, "started at ",
           "crash_test.cc",
           GetParam() == InAThread ? "" : "running a task from " __FILE__,
           R"("request" = "r-17")", "    0x", IfNamed(function),
           crash == Overflow ? " times)" : ""});
  }
};
INSTANTIATE_TEST_SUITE_P(In, CrashDeathTest,
                         testing::Values(InAThread, InATask, InACoroutine));

TEST_P(CrashDeathTest, AnOverflow) {
  CheckReport(Overflow, "stack overflow", "KiB; Options::stack_size",
              "Overflow");
}

TEST_P(CrashDeathTest, ANullDereference) {
  CheckReport(WriteToNull,
              HostOs() == Os::kWindows ? "access violation at address 0x0"
                                       : "segmentation fault at address 0x0",
              "", "WriteToNull");
}

TEST_P(CrashDeathTest, AnUncaughtException) {
#ifdef ABSL_HAVE_EXCEPTIONS
  CheckReport(Throw, R"(uncaught exception "out of\nrange")", "", "");
#else
  CheckReport(Throw, "std::terminate", "", "");
#endif
}

TEST(CrashReporterDeathTest, SeesTheCallersOverflowAndACallThroughNull) {
  Check([](Crash crash) { crash(); }, Overflow,
        {"weft: stack overflow", "r-17"});
  Check(InAThread, CallNull, {"at address 0x0", "r-17", IfNamed("CallNull")});
  if (HostOs() != Os::kWindows)
    Check(InAThread, std::abort, {"weft: abort in thread", "r-17"});
}

TEST(CrashReporterDeathTest, ThenRunsTheHandlersThatWereThere) {
  const auto crash = [](Crash how) {
    std::signal(SIGSEGV, [](int) { std::_Exit(42); });
    ExitWith42OnTerminate();
    InstallCrashReporter();
    InstallCrashReporter();
    InAThread(how);
  };
  EXPECT_EXIT(crash(Throw), testing::ExitedWithCode(42),
              Says({"weft: ", "victim"}));
  // Windows has no handler for the whole process.
  if (HostOs() == Os::kWindows) return;
  EXPECT_EXIT(crash(WriteToNull), testing::ExitedWithCode(42),
              Says({"weft: ", "victim"}));
}

// The first thread's handler is still busy, as one that uploads a report is.
TEST(CrashReporterDeathTest, ReportsACrashWhileAnotherThreadIsTerminating) {
  const auto crash = [](Crash how) {
    static absl::Notification is_in_handler;
    std::set_terminate([] {
      if (!is_in_handler.HasBeenNotified()) {
        is_in_handler.Notify();
        absl::Notification().WaitForNotification();
      }
      std::_Exit(42);
    });
    InstallCrashReporter();
    const auto first = Must(Spawn({.name = "first"}, std::terminate));
    is_in_handler.WaitForNotification();
    InAThread(how);
  };
  EXPECT_DEATH(crash(WriteToNull), Says({"first", "weft: ", "victim"}));
  EXPECT_DEATH(crash(Throw), Says({"first", "weft: ", "victim"}));
}

TEST(CrashReporterDeathTest, DoesNotReportTheAbortAfterAnException) {
  const auto crash = [] {
    InstallCrashReporter();
    InAThread(Throw);
  };
  EXPECT_DEATH(crash(), Says({"weft: ", "victim"}, /*absent=*/"weft: abort"));
}

TEST(CrashReporterDeathTest, WorksBesideAbseilsHandler) {
  if (HostOs() == Os::kWindows)
    GTEST_SKIP() << "there Abseil's is a handler of the C runtime's";
  const auto crash = [](bool is_ours_first) {
    if (is_ours_first) InstallCrashReporter();
    absl::InstallFailureSignalHandler({.call_previous_handler = is_ours_first});
    InstallCrashReporter();
    InAThread(Overflow);
  };
  EXPECT_DEATH(crash(false), Says({"weft: stack overflow", "victim",
                                   "*** SIGSEGV received"}));
  EXPECT_DEATH(crash(true), Says({"*** SIGSEGV received", "weft: ", "victim"}));
}

TEST(CrashReporterDeathTest, LeavesHealthyThreadsAlone) {
  EXPECT_IN_NEW_PROCESS([] {
    InstallCrashReporter();
    for (const BareCall& call : ExitCalls())
      EXPECT_CODE(Must(Spawn(call.exit)).Join(), kAborted);
    const size_t size = IsSanitized() ? 1 << 20 : 3 << 20;
    EXPECT_OK(Must(Spawn({.stack_size = 3 << 20}, UseStack, size - (4 << 10)))
                  .Join());
    const auto pool = Pool(2);
    EXPECT_TRUE(
        Eventually([] { return !DumpThreads().threads.back().stack.empty(); }));
  });
}

}  // namespace
}  // namespace weft::test
