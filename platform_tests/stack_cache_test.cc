// The POSIX backend's stack cache on Linux: it works, and keeps its bounds.

#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <fstream>
#include <vector>

#include "absl/synchronization/blocking_counter.h"
#include "weft/binding/exceptions.h"
#include "weft/main_scope.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_group.h"

namespace weft::test {
namespace {

constexpr int64_t kMiB = 1 << 20;

class StackCache : public testing::Test {
  void SetUp() override {
    if (IsSanitized()) GTEST_SKIP() << "sanitizers get libc's stacks";
    if (IsEmulated()) GTEST_SKIP() << "the figures would be the emulator's";
    TrimStackCache();
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);  // Each new arena would map 64 MiB.
#endif
  }
};
using StackCacheDeathTest = StackCache;

bool IsAlone() { return MeasureUsage().threads == 1; }

// Runs `count` threads that are all alive at once, each going `depth` deep.
void Burst(int count, size_t depth, size_t stack_size = 0,
           bool detaches = false) {
  absl::BlockingCounter to_go_deep(count);
  absl::Notification may_end;
  std::vector<Thread<>> threads(count);
  for (Thread<>& thread : threads) {
    thread = Must(Spawn({.stack_size = stack_size}, [&] {
      UseStack(depth);
      to_go_deep.DecrementCount();
      may_end.WaitForNotification();
    }));
    if (detaches) thread.Detach().IgnoreError();
  }
  to_go_deep.Wait();
  may_end.Notify();
  threads.clear();
  ASSERT_TRUE(Eventually(IsAlone));
}

int64_t PageFaults() {
  rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

TEST_F(StackCache, AReusedStackIsAlreadyInMemory) {
  const auto faults = [] {
    const int64_t before = PageFaults();
    UseStack(512 << 10);
    return PageFaults() - before;
  };
  EXPECT_GT(Must(Must(Spawn(faults)).Join()), 7);
  EXPECT_LE(Must(Must(Spawn(faults)).Join()), 1);
  TrimStackCache();
  EXPECT_GT(Must(Must(Spawn(faults)).Join()), 7);
}

void ExpectLittleMemoryHoweverDeepThreadsGo() {
  Burst(1200, 0);  // What libc and Abseil keep for each thread is not ours.
  TrimStackCache();
  const Usage before = MeasureUsage();
  const auto held = [&] {
    return MeasureUsage().resident_bytes - before.resident_bytes;
  };
  for (const bool detaches : {false, true}) {
    Burst(40, 7 * kMiB, 0, detaches);
    EXPECT_LE(held(), 32 * kMiB);
    Burst(1200, 100 << 10, 0, detaches);
    EXPECT_LE(held(), 32 * kMiB);
    EXPECT_LE(MeasureUsage().mappings, before.mappings + 2 * 1024 + 300);
    Burst(3, 60 * kMiB, 64 * kMiB, detaches);
    EXPECT_LE(held(), 32 * kMiB);
  }
  Burst(200, 100 << 10);
  EXPECT_GT(held(), 8 * kMiB);
  TrimStackCache();
  EXPECT_LE(held(), 2 * kMiB);
  EXPECT_LE(MeasureUsage().mappings, before.mappings + 40);
}

TEST_F(StackCache, HoldsLittleMemoryHoweverDeepThreadsWent) {
  ExpectLittleMemoryHoweverDeepThreadsGo();
}

TEST_F(StackCacheDeathTest, DoesSoInAProcessThatMayNotLockMemory) {
  EXPECT_IN_NEW_PROCESS([] {
    const rlimit none = {0, 0};
    ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &none), 0);
    DropPrivileges();
    ExpectLittleMemoryHoweverDeepThreadsGo();
  });
}

TEST_F(StackCache, HoldsLittleMemoryEvenIfOthersFilledTheStacks) {
  const int64_t before = MeasureUsage().resident_bytes;
  std::vector<Thread<>> threads(20);
  for (Thread<>& thread : threads) {
    thread = Must(Spawn([] {
      std::array<volatile char, 6 * kMiB> buffer;
      Must(Spawn([&] { std::fill(buffer.begin(), buffer.end(), 'x'); }));
    }));
  }
  threads.clear();
  EXPECT_LE(MeasureUsage().resident_bytes - before, 32 * kMiB);
}

TEST_F(StackCacheDeathTest, HoldsLittleMemoryOnceAllOfItIsLocked) {
  EXPECT_IN_NEW_PROCESS([] {
    const auto lock_all = [] {
      mlockall(MCL_CURRENT | MCL_FUTURE);  // If it may not, nothing grows.
      return MeasureUsage().resident_bytes;
    };
    const int64_t before = lock_all();
    munlockall();
    Burst(100, 0);
    Burst(100, 400 << 10);
    std::vector<Thread<>> unjoined(8);
    for (Thread<>& thread : unjoined) thread = Must(Spawn([] {}));
    ASSERT_TRUE(Eventually(IsAlone));
    lock_all();
    unjoined.clear();
    EXPECT_LE(lock_all() - before, 32 * kMiB);
    Burst(20, 7 * kMiB);
    EXPECT_LE(lock_all() - before, 32 * kMiB);
  });
}

TEST_F(StackCache, AForkDoesNotCopyIt) {
  const int64_t before = MeasureUsage().mapped_bytes;
  Burst(100, 0);
  EXPECT_TRUE(SucceedsInForkedChild(
      [&] { return MeasureUsage().mapped_bytes - before <= 32 * kMiB; }));
}

TEST_F(StackCache, EndedMembersOfAGroupKeepLittle) {
  const int64_t before = MeasureUsage().resident_bytes;
  absl::Notification may_end;
  ThreadGroup group;
  for (int i = 0; i < 1000; ++i) {
    ASSERT_OK(group.Spawn([&] {
      UseStack(400 << 10);
      may_end.WaitForNotification();
    }));
  }
  may_end.Notify();
  ASSERT_TRUE(Eventually(IsAlone));
  EXPECT_LT(MeasureUsage().resident_bytes - before, 60 * kMiB);
}

TEST_F(StackCache, FreesStacksTogetherWithoutTheLiveOnesBetween) {
  const int64_t before = MeasureUsage().mapped_bytes;
  absl::Notification may_check;
  std::vector<Thread<bool>> survivors;
  std::vector<Thread<>> others;
  // Enough that some are cooled, and some unmapped.
  for (int i = 0; i < 400; ++i) {
    survivors.push_back(Must(Spawn([&] {
      std::array<volatile char, 20'000> marks;
      std::fill(marks.begin(), marks.end(), 'x');
      may_check.WaitForNotification();
      return std::count(marks.begin(), marks.end(), 'x') == std::ssize(marks);
    })));
    for (int j = 0; j <= i % 5; ++j) {
      others.push_back(Must(Spawn(UseStack, 60 << 10)));
    }
  }
  others.clear();
  may_check.Notify();
  for (Thread<bool>& survivor : survivors) EXPECT_TRUE(Must(survivor.Join()));
  TrimStackCache();
  EXPECT_LT(MeasureUsage().mapped_bytes - before, 8 * kMiB);
}

// Enough threads that the cache has just reserved space for ten more.
std::vector<Thread<>> Crowd() {
  std::vector<Thread<>> threads;
  for (int i = 0; i < 100; ++i) {
    if (i == 99) TrimStackCache();
    threads.push_back(Must(Spawn([] {})));
  }
  return threads;
}

TEST_F(StackCache, TrimmingFreesWhatWasReservedForMoreThreads) {
  const auto crowd = Crowd();
  const int64_t before = MeasureUsage().mapped_bytes;
  TrimStackCache();
  EXPECT_LT(MeasureUsage().mapped_bytes, before - 60 * kMiB);
}

TEST_F(StackCache, DetachedThreadsAreReapedWithNoHelperThread) {
  const Usage before = MeasureUsage();
  for (int i = 0; i < 300; ++i) Burst(1, 0, 0, /*detaches=*/true);
  const Usage after = MeasureUsage();
  EXPECT_LE(after.threads, before.threads);
  EXPECT_LE(after.mappings, before.mappings + 20);
}

TEST_F(StackCache, FinishedThreadsKeepLittleWhileNobodyJoinsThem) {
  const MainScope scope;
  const Usage before = MeasureUsage();
  absl::Notification may_end;
  std::vector<Thread<>> threads(40);
  for (Thread<>& thread : threads) {
    thread = Must(Spawn([&] {
      UseStack(7 * kMiB);
      may_end.WaitForNotification();
    }));
  }
  EXPECT_OK(SpawnDetached({.stack_size = 128 * kMiB, .foreground = true},
                          UseStack, 100 * kMiB));
  may_end.Notify();
  ASSERT_TRUE(Eventually(IsAlone));
  EXPECT_LT(MeasureUsage().resident_bytes - before.resident_bytes, 40 * kMiB);
  threads.clear();
  TrimStackCache();
  EXPECT_LT(MeasureUsage().mapped_bytes - before.mapped_bytes, 100 * kMiB);
}

TEST_F(StackCache, JoinedForegroundThreadsKeepNoStacks) {
  const MainScope scope;
  const int64_t before = MeasureUsage().mapped_bytes;
  absl::Notification may_end;
  std::vector<Thread<>> threads(20);
  for (Thread<>& thread : threads) {
    thread = Must(Spawn({.stack_size = 4096 * kMiB, .foreground = true},
                        [&] { may_end.WaitForNotification(); }));
  }
  may_end.Notify();
  threads.clear();
  TrimStackCache();
  EXPECT_LT(MeasureUsage().mapped_bytes - before, 4096 * kMiB);
}

void LimitAddressSpace(int64_t more) {
  const rlimit limit = {static_cast<rlim_t>(MeasureUsage().mapped_bytes + more),
                        RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

TEST_F(StackCacheDeathTest, HoldsLittleAddressSpaceWhereThatIsLimited) {
  EXPECT_IN_NEW_PROCESS([] {
    Burst(100, 0);
    TrimStackCache();
    const int64_t before = MeasureUsage().mapped_bytes;
    Burst(100, 0);
    EXPECT_GT(MeasureUsage().mapped_bytes - before, 800 * kMiB);
    LimitAddressSpace(4000 * kMiB);
    Burst(50, 0);
    Burst(1, 0, 0, /*detaches=*/true);
    EXPECT_LE(MeasureUsage().mapped_bytes - before, 40 * kMiB);
  });
}

TEST_F(StackCacheDeathTest, GivesUpReservedSpaceOnceThatIsLimited) {
  EXPECT_IN_NEW_PROCESS([] {
    const auto crowd = Crowd();
    const int64_t before = MeasureUsage().mapped_bytes;
    LimitAddressSpace(4000 * kMiB);
    const auto next = Must(Spawn([] {}));
    EXPECT_LT(MeasureUsage().mapped_bytes, before - 60 * kMiB);
  });
}

TEST_F(StackCacheDeathTest, RunningOutOfMappingsLeaksNothing) {
  size_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  if (limit == 0 || limit > 2'000'000) GTEST_SKIP() << "no limit within reach";
  EXPECT_IN_NEW_PROCESS([limit] {
    const int64_t before = MeasureUsage().mapped_bytes;
    auto crowd = Crowd();
    const size_t page = sysconf(_SC_PAGESIZE);
    auto* const filler =
        static_cast<char*>(mmap(nullptr, 2 * limit * page, PROT_NONE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (char* next = filler; mprotect(next, page, PROT_READ) == 0;) {
      next += 2 * page;
    }
    absl::Status status;
    // musl's malloc needs a mapping too, so there it may be std::bad_alloc.
    const std::exception_ptr thrown =
        internal::Catch([&] { status = Spawn([] {}).status(); });
    munmap(filler, 2 * limit * page);
    if (thrown == nullptr) {
      EXPECT_ERROR(status, kResourceExhausted, "stack_size");
    } else {
      EXPECT_EQ(internal::Describe(thrown).message(),
                "it threw: std::bad_alloc");
    }
    crowd.clear();
    TrimStackCache();
    EXPECT_LT(MeasureUsage().mapped_bytes - before, 4 * kMiB);
  });
}

TEST_F(StackCacheDeathTest, IsEmptiedBeforeAStartFails) {
  EXPECT_IN_NEW_PROCESS([] {
    Burst(4, 0);
    LimitAddressSpace(2 * kMiB);
    EXPECT_OK(Spawn({.stack_size = 24 * kMiB}, [] {}));
  });
}

// The overrun must fault just below its own stack, not in a neighbour's.
void OverrunAReusedStack() {
  constexpr size_t kSize = 128 << 10;
  static char* top = nullptr;
  static char handler_stack[64 << 10];
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK | SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* fault, void*) {
    const size_t depth = top - static_cast<char*>(fault->si_addr);
    std::_Exit(fault->si_code == SEGV_ACCERR && depth > kSize &&
                       depth < kSize + (48 << 10)
                   ? 42
                   : 1);
  };
  sigaction(SIGSEGV, &action, nullptr);
  Burst(100, 0, kSize);
  Must(Spawn({.stack_size = kSize}, [] {
    stack_t alternate = {};
    alternate.ss_sp = handler_stack;
    alternate.ss_size = sizeof(handler_stack);
    sigaltstack(&alternate, nullptr);
    top = static_cast<char*>(__builtin_frame_address(0));
    UseStack(4 * kSize);
  }));
}

TEST_F(StackCacheDeathTest, AnOverrunFaultsOnTheGuard) {
  EXPECT_EXIT(OverrunAReusedStack(), testing::ExitedWithCode(42), "");
}

}  // namespace
}  // namespace weft::test
