// weft under a system call filter that kills the process for any other call.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/synchronization/blocking_counter.h"
#include "weft/diagnostics.h"
#include "weft/main_scope.h"
#include "weft/parallel.h"
#include "weft/run_loop.h"
#include "weft/stop.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_group.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

// All that weft, the C library and this test may call. Add a call only if both
// systemd's @system-service and Docker's default profile allow it.
constexpr uint32_t kAllowed[] = {
    SYS_brk,
    SYS_capget,
    SYS_clock_getres,
    SYS_clock_gettime,
    SYS_clock_nanosleep,
    SYS_clone,
    SYS_clone3,
    SYS_close,
    SYS_exit,
    SYS_exit_group,
    SYS_fcntl,
    SYS_fstat,
    SYS_futex,
    SYS_getpid,
    SYS_getpriority,
    SYS_getrandom,
    SYS_getrusage,
    SYS_gettid,
    SYS_lseek,
    SYS_madvise,
    SYS_membarrier,
    SYS_mmap,
    SYS_mprotect,
    SYS_mremap,
    SYS_munmap,
    SYS_nanosleep,
    SYS_newfstatat,
    SYS_openat,
    SYS_pipe2,
    SYS_prctl,
    SYS_pread64,
    SYS_prlimit64,
    SYS_read,
    SYS_readv,
    SYS_rseq,
    SYS_rt_sigaction,
    SYS_rt_sigpending,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_rt_sigtimedwait,
    SYS_sched_getaffinity,
    SYS_sched_getparam,
    SYS_sched_getscheduler,
    SYS_sched_setaffinity,
    SYS_sched_yield,
    SYS_set_robust_list,
    SYS_setpriority,
    SYS_sigaltstack,
    SYS_tgkill,
    SYS_timer_create,
    SYS_timer_delete,
    SYS_timer_settime,
    SYS_tkill,
    SYS_write,
    SYS_writev,
#ifdef SYS_open
    SYS_open,
    SYS_pipe,
#endif
};

void EnterSandbox(bool refuses_membarrier = false) {
  std::vector<sock_filter> filter = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  if (refuses_membarrier) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM));
  }
  for (const uint32_t call : kAllowed) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS));
  const sock_fprog program = {static_cast<uint16_t>(filter.size()),
                              filter.data()};
  ABSL_CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ABSL_CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

class SandboxDeathTest : public testing::Test {
  void SetUp() override {
    if (IsSanitized() || IsEmulated()) {
      GTEST_SKIP() << "the filter would fall on the sanitizer or emulator";
    }
  }
};

TEST_F(SandboxDeathTest, KillsForACallThatIsNotListed) {
  EXPECT_EXIT((EnterSandbox(), syscall(SYS_mincore, 0, 0, 0)),
              testing::KilledBySignal(SIGSYS), "");
}

TEST_F(SandboxDeathTest, EveryFeatureWorks) {
  EXPECT_IN_NEW_PROCESS([] {
    EnterSandbox();
    const MainScope scope;
    ThreadLocal<int> local;
    const Options options = {.name = "confined",
                             .priority = Priority::kLowest,
                             .affinity = OsAffinity(),
                             .block_signals = true,
                             .foreground = true};
    auto thread = Must(Spawn(options, [&] { local.Get(); }));
    EXPECT_TRUE(thread.WaitFor(absl::Seconds(60)));
    EXPECT_OK(SpawnDetached(options, UseStack, 1 << 20));
    EXPECT_OK(CurrentThread().SetName("main"));

    ThreadGroup group;
    for (int i = 0; i < 200; ++i) EXPECT_OK(group.Spawn(UseStack, 400 << 10));
    EXPECT_OK(group.Join());
    const auto pool = Must(ThreadPool::Create());
    EXPECT_OK(Must(pool->Submit([] {})).Get());
    RunLoop loop;
    EXPECT_OK(loop.Start());
    EXPECT_OK(loop.Send([] {}));
    EXPECT_OK(Must(loop.PostAfter(absl::Milliseconds(1), [] {})).Get());
    EXPECT_OK(OnInterrupt([] {}));
    InstallCrashReporter();
    EXPECT_OK(
        Must(Spawn([] { const HangWatch watch(absl::Hours(1)); })).Join());
    EXPECT_FALSE(DumpThreads().threads.front().stack.empty());
    TrimStackCache();
  });
}

TEST_F(SandboxDeathTest, ACrashIsReportedAndEndsAsItself) {
  EXPECT_EXIT((EnterSandbox(), InstallCrashReporter(), raise(SIGSEGV)),
              testing::KilledBySignal(SIGSEGV), "weft: segmentation fault");
}

// The first part waits for the others, which its thread has had no chance to
// share.
void ExpectEveryPartToStart(ThreadPool& pool) {
  absl::BlockingCounter others(3);
  EXPECT_OK(ParallelFor(pool, 0, 4, [&](int64_t i) {
    i == 0 ? others.Wait() : static_cast<void>(others.DecrementCount());
  }));
}

TEST_F(SandboxDeathTest, ParallelWorkSpreadsWithOrWithoutMembarrier) {
  for (const bool is_refused : {false, true}) {
    EXPECT_IN_NEW_PROCESS([is_refused] {
      EnterSandbox(is_refused);
      const auto pool = Must(ThreadPool::Create({.threads = 1}));
      for (int i = 0; i < 20; ++i) ExpectEveryPartToStart(*pool);
    });
  }
}

TEST_F(SandboxDeathTest, StacksKeepTheirBound) {
  EXPECT_IN_NEW_PROCESS([] {
    EnterSandbox();
    const int64_t before = MeasureUsage().resident_bytes;
    std::vector<Thread<>> threads(100);
    for (Thread<>& thread : threads) thread = Must(Spawn(UseStack, 4 << 20));
    threads.clear();
    EXPECT_LT(MeasureUsage().resident_bytes - before, 34 << 20);
  });
}

}  // namespace
}  // namespace weft::test
