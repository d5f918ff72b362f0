// Real limits, the process's own settings, and what the linker keeps.

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "weft/diagnostics.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

// Starts threads until that fails, then checks that the program can carry on.
// Returns how many it started.
size_t RunIntoTheLimit() {
  absl::Notification may_end;
  std::vector<Thread<>> threads;
  threads.reserve(10'000);
  for (;;) {
    auto thread =
        Spawn({.name = "one-more"}, [&] { may_end.WaitForNotification(); });
    if (!thread.ok()) {
      EXPECT_ERROR(thread, kResourceExhausted, "one-more");
      break;
    }
    ABSL_CHECK_LT(threads.size(), 10'000U);
    threads.push_back(*std::move(thread));
  }
  may_end.Notify();
  for (Thread<>& thread : threads) EXPECT_OK(thread.Join());
  // The kernel counts a thread for a moment after it can be joined.
  EXPECT_TRUE(Eventually([] { return Spawn([] {}).ok(); }));
  return threads.size();
}

class LimitDeathTest : public testing::Test {
  void SetUp() override {
    if (IsSanitized() || IsEmulated()) {
      GTEST_SKIP() << "the limit would fall on the sanitizer or emulator";
    }
  }
};

TEST_F(LimitDeathTest, OnAddressSpace) {
  EXPECT_IN_NEW_PROCESS([] {
    const rlim_t bytes = MeasureUsage().mapped_bytes + (1 << 30);
    const rlimit limit = {bytes, bytes};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    EXPECT_GT(RunIntoTheLimit(), 2U);
  });
}

TEST_F(LimitDeathTest, OnAnOrdinaryUsersThreads) {
  EXPECT_IN_NEW_PROCESS([] {
    DropPrivileges();
    // The limit counts the user's other processes too, which come and go.
    rlimit limit;
    ASSERT_EQ(getrlimit(RLIMIT_NPROC, &limit), 0);
    limit.rlim_cur = 0;
    do {
      limit.rlim_cur += 50;
      ASSERT_EQ(setrlimit(RLIMIT_NPROC, &limit), 0);
    } while (!Spawn([] {}).ok() || RunIntoTheLimit() <= 2);
  });
}

TEST(ProcessDeathTest, PriorityIsRelativeToANicedProcess) {
  EXPECT_IN_NEW_PROCESS([] {
    const int base = -OsPriority() + 2;
    ASSERT_EQ(setpriority(PRIO_PROCESS, 0, base), 0);
    const auto nice_at = [](Priority priority) {
      return -Must(Must(Spawn({.priority = priority}, OsPriority)).Join());
    };
    EXPECT_EQ(nice_at(Priority::kNormal), base);
    EXPECT_EQ(nice_at(Priority::kBelowNormal), std::min(base + 5, 19));
    // Lowering the main thread does not lower the process.
    ASSERT_OK(CurrentThread().SetPriority(Priority::kBelowNormal));
    EXPECT_EQ(nice_at(Priority::kLowest), std::min(base + 10, 19));
  });
}

TEST(ProcessDeathTest, PinningTheMainThreadLeavesTheProcessItsCpus) {
  EXPECT_IN_NEW_PROCESS([] {
    const std::vector<int> cpus = OsAffinity();
    OsPin(cpus.front());
    EXPECT_EQ(
        Must(Must(Spawn({.affinity = {cpus.back()}}, OsCurrentCpu)).Join()),
        cpus.back());
  });
}

int OsPolicy() { return static_cast<int>(syscall(SYS_sched_getscheduler, 0)); }

// Returns false if the process may not use `policy`.
bool EnterPolicy(int policy) {
  sched_param parameters = {};
  parameters.sched_priority = policy == SCHED_IDLE ? 0 : 1;
  return pthread_setschedparam(pthread_self(), policy, &parameters) == 0;
}

// On a thread whose `policy` ignores nice values.
void ExpectPriorityInForceOrRefused(int policy) {
  const int nice = -OsPriority();
  const auto expect_in_force = [&] {
    EXPECT_EQ(OsPolicy(), SCHED_OTHER);
    EXPECT_EQ(-OsPriority(), std::min(nice + 5, 19));
  };
  EXPECT_EQ(CurrentThread().priority(),
            policy == SCHED_IDLE ? Priority::kLowest : Priority::kHighest);
  const absl::Status started =
      Spawn({.priority = Priority::kBelowNormal}, expect_in_force).status();
  EXPECT_EQ(CurrentThread().SetPriority(Priority::kBelowNormal).code(),
            started.code());
  if (started.ok()) return expect_in_force();
  EXPECT_EQ(policy, SCHED_IDLE);  // Anyone may leave the others.
  EXPECT_ERROR(started, kPermissionDenied, "priority");
  EXPECT_EQ(OsPolicy(), policy);
  EXPECT_EQ(-OsPriority(), nice);
}

TEST(PolicyDeathTest, APriorityIsInForceOrRefusedUnderAnInheritedPolicy) {
  for (const bool is_privileged : {true, false}) {
    for (const int policy : {SCHED_IDLE, SCHED_FIFO, SCHED_RR}) {
      EXPECT_IN_NEW_PROCESS([=] {
        Must(Spawn([=] {
          if (!EnterPolicy(policy)) return;  // Only SCHED_IDLE is open to all.
          if (!is_privileged) DropPrivileges();
          ExpectPriorityInForceOrRefused(policy);
        }));
      });
    }
  }
}

TEST(Policy, ATaskCannotTakeItsWorkerOutOfItsPolicy) {
  const auto pool = Must(
      ThreadPool::Create({.threads = 1, .thread_options = {.on_start = [] {
                                          EXPECT_TRUE(EnterPolicy(SCHED_IDLE));
                                        }}}));
  const auto raise = [] {
    return CurrentThread().SetPriority(Priority::kNormal);
  };
  EXPECT_ERROR(Must(pool->Submit(raise)).Get(), kPermissionDenied, "priority");
  EXPECT_EQ(Must(Must(pool->Submit(OsPolicy)).Get()), SCHED_IDLE);
}

// On one CPU, a real-time owner that polled for an ordinary producer to leave
// Schedule would keep that producer from ever doing so.
TEST(PolicyDeathTest, ARealTimeThreadCanDestroyAPoolUnderItsProducer) {
  EXPECT_IN_NEW_PROCESS([] {
    OsPin(OsAffinity().back());
    // The kernel ends the process if such a thread runs this long without a
    // sleep.
    const rlimit limit = {200'000, 200'000};
    ASSERT_EQ(setrlimit(RLIMIT_RTTIME, &limit), 0);
    const auto go_real_time = [] { EnterPolicy(SCHED_FIFO); };
    for (int round = 0; round < 20; ++round) {
      auto pool = Must(ThreadPool::Create(
          {.threads = 1, .thread_options = {.on_start = go_real_time}}));
      ThreadPool& producers_view = *pool;
      absl::Notification has_run;
      const auto owner = Must(Spawn({.on_start = go_real_time}, [&] {
        has_run.WaitForNotification();
        pool = nullptr;
      }));
      EXPECT_OK(producers_view.Schedule([&] { has_run.Notify(); }));
    }
  });
}

TEST(ProcessDeathTest, AProcessThatWasPinnedAtLoadCanUseItsOtherCpus) {
  // The new process inherits the pin, and learns the other CPU by its name.
  if (std::getenv("WEFT_OTHER_CPU") == nullptr) {
    setenv("WEFT_OTHER_CPU", std::to_string(OsAffinity().back()).c_str(), 1);
  }
  const int other = std::stoi(std::getenv("WEFT_OTHER_CPU"));
  const std::vector<int> cpus = OsAffinity();
  OsPin(cpus.front());
  EXPECT_IN_NEW_PROCESS([other] {
    EXPECT_EQ(Must(Must(Spawn({.affinity = {other}}, OsCurrentCpu)).Join()),
              other);
  });
  EXPECT_OK(CurrentThread().SetAffinity(cpus));
}

TEST(CpuTime, IsTheKernelsFigureHoweverShortTheThread) {
  for (int i = 0; i < 100; ++i) {
    auto thread = Must(Spawn([] {
      timespec time = {};
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
      return absl::DurationFromTimespec(time);
    }));
    const ThreadRef ref = thread.ref();
    const absl::Duration used_by_body = Must(thread.Join());
    ASSERT_GE(ref.cpu_time(), used_by_body);
  }
}

std::string ReadProgram(const std::string& name) {
  // By way of the real file: under an emulator argv[0] is a stand-in.
  std::ifstream file(
      std::filesystem::read_symlink("/proc/self/exe").replace_filename(name));
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Linking, AProgramThatOnlyStartsThreadsGetsNoFeature) {
  const std::string minimal = ReadProgram("only_threads");
  const std::string control = ReadProgram("every_feature");
  ASSERT_TRUE(absl::StrContains(minimal, "ThreadState"));
  for (const std::string mangled :
       {"internal8LocalKey", "weft13AddThreadHook", "weft9MainScope",
        "internal9GroupCore", "internal10CompatBody", "internal13ThreadContext",
        "backend10LoadLocale", "weft7RunLoop", "internal9Scheduler",
        "internal12TimerService", "backend15CatchInterrupts"}) {
    EXPECT_FALSE(absl::StrContains(minimal, mangled)) << mangled;
    EXPECT_TRUE(absl::StrContains(control, mangled)) << mangled;
  }
}

TEST(Linking, AProgramThatOnlySubmitsGetsNothingThatBuildsOnThat) {
  const std::string minimal = ReadProgram("only_a_pool");
  const std::string control = ReadProgram("every_feature");
  ASSERT_TRUE(absl::StrContains(minimal, "internal9Scheduler"));
  for (const std::string mangled :
       {"internal12TimerService", "internal9Coroutine", "internal6Helper",
        "internal9GroupCore", "backend15CatchInterrupts",
        "backend12CatchCrashes", "backend13CaptureStacks"}) {
    EXPECT_FALSE(absl::StrContains(minimal, mangled)) << mangled;
    EXPECT_TRUE(absl::StrContains(control, mangled)) << mangled;
  }
}

TEST(CrashDeathTest, EndsAsItWouldHaveIfNobodyReadsTheReport) {
  const auto crash = [](bool closes_pipe) {
    int ends[2];
    ABSL_CHECK_EQ(pipe2(ends, O_NONBLOCK), 0);
    while (write(ends[1], "x", 1) == 1) {
    }
    fcntl(ends[1], F_SETFL, 0);
    if (closes_pipe) close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    signal(SIGILL, SIG_DFL);
    InstallCrashReporter();
    raise(SIGILL);
  };
  EXPECT_EXIT(crash(true), testing::KilledBySignal(SIGILL), "");
  // qemu-user writes a line of its own there, and a sanitizer blocks our
  // timer's signal.
  if (!IsEmulated() && !IsSanitized()) {
    EXPECT_EXIT(crash(false), testing::KilledBySignal(SIGILL), "");
  }
}

}  // namespace
}  // namespace weft::test
