// Signals, cancellation and fork, and stop callbacks, which MinGW can hang.

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <vector>

#include "absl/synchronization/blocking_counter.h"
#include "weft/backend.h"
#include "weft/compat.h"
#include "weft/main_scope.h"
#include "weft/parallel.h"
#include "weft/stop.h"
#include "weft/synchronization_context.h"
#include "weft/task_group.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_group.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

bool IsBlocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST(StopCallback, RunsOnWhoeverStopsAThreadAGroupOrAPool) {
  const uint64_t stopper = CurrentThread().id();
  absl::BlockingCounter to_listen(3);
  const auto listen = [&](std::stop_token stop) {
    absl::Notification is_stopped;
    const std::stop_callback callback(stop, [&] {
      EXPECT_EQ(CurrentThread().id(), stopper);
      is_stopped.Notify();
    });
    to_listen.DecrementCount();
    EXPECT_TRUE(is_stopped.WaitForNotificationWithTimeout(absl::Seconds(20)));
  };
  auto thread = Must(Spawn(listen));
  ThreadGroup group;
  ASSERT_OK(group.Spawn(listen));
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  ASSERT_OK(pool->Schedule(listen));
  to_listen.Wait();
  thread.RequestStop();
  group.RequestStop();
  pool->RequestStop();
  EXPECT_OK(thread.Join());
  EXPECT_OK(group.Join());
}

TEST(Signals, AreBlockedOnTheThreadAloneAndFaultsAreNot) {
  Must(Spawn({.block_signals = true}, [] {
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGCHLD}) {
      EXPECT_TRUE(IsBlocked(signal)) << signal;
    }
    EXPECT_FALSE(IsBlocked(SIGSEGV));
  }));
  EXPECT_FALSE(IsBlocked(SIGTERM));
  EXPECT_FALSE(Must(Must(Spawn(IsBlocked, SIGTERM)).Join()));
}

TEST(Signals, NeverReachTheThreadHoweverEarly) {
  static std::atomic<int> taken = 0;
  const auto previous = signal(SIGTERM, [](int) { ++taken; });
  for (int i = 0; i < Scaled(2000); ++i) {
    absl::Notification is_sent;
    auto thread = Must(
        Spawn({.block_signals = true}, [&] { is_sent.WaitForNotification(); }));
    // NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread)
    ASSERT_EQ(pthread_kill(thread.native_handle(), SIGTERM), 0);
    is_sent.Notify();
  }
  signal(SIGTERM, previous);
  EXPECT_EQ(taken, 0);
}

void AwaitCancellation() {
  for (;;) {
    pthread_testcancel();
    sched_yield();
  }
}

TEST(Cancellation, RunsTheTeardownAndIsNeverSwallowed) {
  for (const auto rule :
       {OnException::kTerminate, OnException::kRethrowInJoin}) {
    Trace trace;
    auto thread =
        Must(Spawn({.on_exception = rule, .on_exit = trace.Adder("on_exit")},
                   [held = WhenDestroyed(trace.Adder("captures"))] {
                     AwaitCancellation();
                   }));
    ASSERT_EQ(pthread_cancel(thread.native_handle()), 0);
    EXPECT_ERROR(thread.Join(), kAborted, "without returning");
    EXPECT_EQ(trace.text(), "captures on_exit");
  }
}

TEST(Cancellation, IsOffInWaitsAndTeardown) {
  Trace trace;
  const auto on_exit = [&] {
    pthread_testcancel();
    trace.Add("on_exit");
  };
  auto thread = Must(Spawn({.on_exit = on_exit}, [&] {
    pthread_cancel(pthread_self());
    const auto nap = [] { absl::SleepFor(absl::Milliseconds(20)); };
    auto child = Must(Spawn({.on_start = nap}, nap));
    child.WaitFor(absl::Milliseconds(1));
    child.Join().IgnoreError();
    trace.Add("joined");
  }));
  EXPECT_OK(thread.Join());
  EXPECT_EQ(trace.text(), "joined on_exit");
}

TEST(Exit, FromDeepInTheStackLeavesItsFramesAlone) {
  absl::Notification may_end;
  std::vector<Thread<>> others(64);
  for (Thread<>& thread : others)
    thread = Must(Spawn([&] { may_end.WaitForNotification(); }));
  // So many that they cannot all keep their pages. The frame is never touched,
  // so nothing but the stack pointer tells how deep they are.
  std::vector<Thread<>> threads(40);
  for (Thread<>& thread : threads) {
    thread = Must(Spawn([] {
      UseStack(1 << 20);
      [[maybe_unused]] void* volatile frame = __builtin_alloca(4 << 20);
      pthread_exit(nullptr);
    }));
    ASSERT_TRUE(thread.WaitFor(absl::Seconds(60)));
  }
  for (Thread<>& thread : threads)
    EXPECT_ERROR(thread.Join(), kAborted, "without returning");
  may_end.Notify();
}

// macOS clears thread_locals from a key's destructor, before weft's own.
TEST(ExitDeathTest, AThreadIsStillItselfAfterItsThreadLocalsAreCleared) {
  EXPECT_IN_NEW_PROCESS([] {
    static ThreadLocal<std::shared_ptr<void>> local;
    static uint64_t id = 0;
    pthread_key_t earlier_key;
    pthread_key_create(&earlier_key, [](void*) {
      backend::current_thread = nullptr;
      EXPECT_NE(local.Get().use_count(), 0);
      EXPECT_EQ(CurrentThread().id(), id);
    });
    bool is_destroyed = false;
    BareCalls().front().run(
        [&] {
          id = CurrentThread().id();
          local.Get() = WhenDestroyed([&] { is_destroyed = true; });
          pthread_setspecific(earlier_key, &id);
        },
        /*joins=*/true);
    EXPECT_TRUE(is_destroyed);
    EXPECT_EQ(ListThreads().size(), 1U);
  });
}

TEST(ExitDeathTest,
     AThreadThatCallsWeftInEveryRoundOfKeysIsNotListedAfterwards) {
  if (IsSanitized())
    GTEST_SKIP() << "a sanitizer forgets the thread in the last round";
  EXPECT_IN_NEW_PROCESS([] {
    CurrentThread();  // So that weft's key is the earlier one.
    static pthread_key_t key;
    pthread_key_create(&key, [](void* value) {
      CurrentThread();
      pthread_setspecific(key, value);
    });
    Must(Spawn([] { pthread_setspecific(key, &key); }));
    EXPECT_EQ(ListThreads().size(), 1U);
  });
}

void ExpectInForkedChild(const std::function<void()>& function) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(60);
    RunAndExit(function);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

class Fork : public testing::Test {
  void SetUp() override {
    if (IsEmulated()) GTEST_SKIP() << "qemu cannot start threads after a fork";
  }
};

TEST_F(Fork, InheritedHandlesAreHarmless) {
  absl::Notification may_end;
  absl::BlockingCounter to_begin(4);
  const auto wait = [&] {
    to_begin.DecrementCount();
    may_end.WaitForNotification();
  };
  auto scope = std::make_unique<MainScope>();
  auto thread = Must(Spawn({.foreground = true}, wait));
  auto pool = Must(ThreadPool::Create({.threads = 1}));
  auto future = Must(pool->Submit(wait));
  auto group = std::make_unique<ThreadGroup>();
  auto loop = std::make_unique<RunLoop>();
  compat::jthread drop_in(wait);
  ThreadLocal<int> local;
  ASSERT_OK(group->Spawn([&] {
    local.Get();
    wait();
  }));
  ASSERT_OK(loop->Start());
  // A thread that is starting may hold one of a sanitizer's locks.
  ASSERT_OK(loop->Send([] {}));
  to_begin.Wait();
  auto tasks = std::make_unique<TaskGroup>(*pool);
  ASSERT_OK(tasks->Schedule([] {}));

  ExpectInForkedChild([&] {
    EXPECT_ERROR(tasks->Join(), kFailedPrecondition, "not in this process");
    tasks = nullptr;
    EXPECT_ERROR(thread.Join(), kFailedPrecondition, "fork");
    EXPECT_ERROR(future.Get(), kFailedPrecondition, "fork");
    EXPECT_ERROR(pool->Schedule([] {}), kFailedPrecondition, "fork");
    EXPECT_ERROR(ParallelInvoke(*pool, [] {}), kFailedPrecondition, "fork");
    EXPECT_ERROR(group->Join(), kFailedPrecondition, "fork");
    EXPECT_ERROR(loop->Post([] {}), kFailedPrecondition, "fork");
    EXPECT_EQ(ListThreads().size(), 1U);
    EXPECT_EQ(CurrentThread().os_id(), OsThreadId());
    local.ForEach([](int) { ADD_FAILURE() << "an inherited thread's value"; });
    drop_in = {};
    thread = {};
    pool = nullptr;
    group = nullptr;
    loop = nullptr;
    scope = nullptr;
  });
  may_end.Notify();
  EXPECT_OK(tasks->Join());
}

TEST_F(Fork, TheChildHasTimersAndInterruptsOfItsOwn) {
  if (IsSanitized()) GTEST_SKIP() << "a sanitizer's locks do not survive fork";
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  auto inherited = Must(pool->SubmitAfter(absl::Hours(1), [] {}));
  std::atomic<bool> is_interrupted = false;
  Registration caught = Must(OnInterrupt([&] { is_interrupted = true; }));
  EXPECT_OK(Must(pool->SubmitAfter(absl::Milliseconds(50), [] {})).Get());

  ExpectInForkedChild([&] {
    EXPECT_ERROR(pool->SubmitAfter(absl::Hours(1), [] {}), kFailedPrecondition,
                 "fork");
    EXPECT_FALSE(inherited.RequestStop());
    const auto own = Must(ThreadPool::Create({.threads = 1}));
    EXPECT_ERROR(
        std::move(inherited).Then(*own, [](absl::Status s) { return s; }).Get(),
        kFailedPrecondition, "fork");
    EXPECT_OK(Must(own->SubmitAfter(absl::Milliseconds(1), [] {})).Get());
    EXPECT_OK(ParallelFor(*own, 0, 1000, [](int64_t) {}));
    caught = {};
    absl::Notification has_run;
    const Registration again = Must(OnInterrupt([&] { has_run.Notify(); }));
    raise(SIGTERM);
    has_run.WaitForNotification();
  });
  caught = {};
  EXPECT_FALSE(is_interrupted);
}

TEST_F(Fork, TheChildCanStartThreadsWhateverOthersWereDoing) {
  if (IsSanitized())
    GTEST_SKIP() << "a sanitizer's own locks do not survive this";
  ThreadLocal<int> local;
  std::vector<Thread<>> churners(3);
  for (Thread<>& churner : churners) {
    churner = Must(Spawn([&](std::stop_token stop) {
      while (!stop.stop_requested()) {
        Must(Spawn({.name = "brief"}, [&] { local.Get(); }));
        EXPECT_OK(Must(Spawn([] {})).Detach());
        ListThreads();
      }
    }));
  }
  for (int i = 0; i < 200; ++i) {
    ExpectInForkedChild([&] {
      churners.clear();
      for (int j = 0; j < 4; ++j) {
        EXPECT_OK(SpawnDetached([] {}));
        EXPECT_EQ(Must(Must(Spawn([&] { return ++local.Get(); })).Join()), 1);
      }
    });
  }
}

using ForkDeathTest = Fork;

// Whatever is made on first use, by weft or by Abseil, is being made just then.
TEST_F(ForkDeathTest, TheChildWorksJustAfterTheFirstThreadsWereStarted) {
  if (IsSanitized())
    GTEST_SKIP() << "a sanitizer's own locks do not survive this";
  const auto use_threads = [] {
    const auto pool = Must(ThreadPool::Create({.threads = 2}));
    RunLoop loop;
    ThreadGroup group;
    return Must(pool->Submit([] {})).Get().ok() &&
           loop.Start({.name = "loop"}).ok() && loop.Send([] {}).ok() &&
           group.Spawn([] {}).ok();
  };
  const auto start_and_fork = [&] {
    const auto pool = Must(ThreadPool::Create({.threads = 2}));
    return SucceedsInForkedChild(use_threads);
  };
  EXPECT_IN_NEW_PROCESS([&] {
    for (int i = 0; i < 2000; ++i)
      ASSERT_TRUE(SucceedsInForkedChild(start_and_fork)) << i;
  });
}

TEST_F(Fork, SurvivesADetachedThreadThatIsYetToBeReaped) {
  Must(Spawn([] {}));  // Makes TSan start a thread of its own.
  const int64_t threads = MeasureUsage().threads;
  EXPECT_OK(SpawnDetached(
      {.on_exit = [] { absl::SleepFor(absl::Milliseconds(5)); }}, [] {}));
  ASSERT_TRUE(Eventually([&] {
    return ListThreads().size() == 1 && MeasureUsage().threads <= threads;
  }));
  ExpectInForkedChild(TrimStackCache);
}

TEST_F(Fork, AnotherThreadsMainScopeDoesNotCountInTheChild) {
  const MainScope outer;
  Must(Spawn([] {
    ExpectInForkedChild([] {
      std::atomic<bool> is_saved = false;
      {
        const MainScope scope;
        EXPECT_OK(SpawnDetached({.foreground = true}, [&] {
          absl::SleepFor(absl::Milliseconds(20));
          is_saved = true;
        }));
      }
      EXPECT_TRUE(is_saved);
    });
  }));
}

TEST_F(Fork, AWeftThreadLivesOnInItsChild) {
  Must(Spawn({.name = "forker"}, [] {
    ExpectInForkedChild([] {
      EXPECT_EQ(CurrentThread().os_id(), OsThreadId());
      EXPECT_OK(CurrentThread().SetName("child"));
      EXPECT_EQ(OsThreadName(), "child");
    });
    EXPECT_EQ(OsThreadName(), "forker");
  }));
}

// Work forks, and the child returns from it. Each later piece of work that runs
// writes a byte to a pipe that both processes share.
class ForkInWork : public Fork {
 protected:
  ForkInWork() { ABSL_CHECK_EQ(pipe(pipe_), 0); }
  ~ForkInWork() override { close(pipe_[0]); }

  void Split() {
    child_ = fork();
    if (child_ == 0) alarm(60);
  }
  void Mark() const { EXPECT_EQ(write(pipe_[1], "x", 1), 1); }

  void ExpectOneMarkAndACleanChild() const {
    int status = -1;
    ASSERT_EQ(waitpid(child_, &status, 0), child_);
    EXPECT_EQ(status, 0);
    close(pipe_[1]);
    char marks[4];
    EXPECT_EQ(read(pipe_[0], marks, sizeof(marks)), 1);
  }

  int pipe_[2];
  pid_t child_ = -1;
};

TEST_F(ForkInWork, ALoopsRunEndsInTheChild) {
  RunLoop loop;
  EXPECT_OK(loop.Post([&] { Split(); }));
  EXPECT_OK(loop.Post([&] { Mark(), loop.Stop(); }));
  const absl::Status status = loop.Run();
  if (child_ == 0) _exit(absl::IsFailedPrecondition(status) ? 0 : 1);
  ExpectOneMarkAndACleanChild();
}

TEST_F(ForkInWork, APoolsWorkerEndsInTheChild) {
  const auto on_exit = [&] {
    if (child_ == 0) _exit(0);
  };
  const auto pool = Must(ThreadPool::Create(
      {.threads = 1, .thread_options = {.on_exit = on_exit}}));
  auto outer = Must(pool->Submit([&] {
    EXPECT_OK(pool->Schedule([&] { Mark(); }));
    EXPECT_OK(Must(pool->Submit([&] { Split(); })).Get());
  }));
  EXPECT_OK(outer.Get());
  pool->Wait();
  ExpectOneMarkAndACleanChild();
}

}  // namespace
}  // namespace weft::test
