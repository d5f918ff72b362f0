// DumpThreads and HangWatch.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "weft/context.h"
#include "weft/diagnostics.h"
#include "weft/run_loop.h"
#include "weft/test/allocations.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"
#include "weft/thread_group.h"

namespace weft::test {

// These two are to be found in stacks, so they have names that a linker keeps.
ABSL_ATTRIBUTE_NOINLINE void SpinInPlainSight(std::atomic<int>& stage) {
  for (stage = 1; stage == 1;) {
  }
}
ABSL_ATTRIBUTE_NOINLINE void SleepInPlainSight() {
  EXPECT_CODE(SleepUntilStopped(), kCancelled);
}

namespace {

constinit const ContextLocal<std::string> request("request");
constinit const ContextLocal<int> attempt("attempt");
constinit const ContextLocal<std::string> password;

using Context = std::multimap<std::string, std::string>;

ThreadReport Find(const ThreadDump& dump, const std::string& name) {
  const auto place = std::ranges::find(dump.threads, name, &ThreadReport::name);
  return place != dump.threads.end() ? *place : ThreadReport();
}

ThreadDump DumpOnceWaiting(const std::string& name, const std::string& wait) {
  EXPECT_TRUE(Eventually([&] {
    return Find(DumpThreads(), name).wait == wait;
  })) << name;
  return DumpThreads();
}

testing::AssertionResult IsIn(const std::string& name,
                              const std::string& function) {
  ThreadReport report;
  if (Eventually([&] {
        report = Find(DumpThreads(), name);
        return std::ranges::any_of(report.stack, [&](const StackFrame& frame) {
          return HasSymbols() && !IsEmulated()
                     ? absl::StrContains(frame.symbol, function)
                     : report.stack.size() > 3;
        });
      })) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << report;
}

TEST(Dump, ShowsTheStacksOfBusyBlockedAndCallingThreads) {
  std::atomic<int> stage = 0;
  std::atomic<uint64_t> os_id = 0;
  // A user's own backend need not spare the signal that a dump sends.
  const Options options = {.name = "busy",
                           .block_signals = BackendName() == "posix"};
  const auto busy = Must(Spawn(options, [&] {
    os_id = OsThreadId();
    OsSetLastError(1234);
    SpinInPlainSight(stage);
    EXPECT_EQ(OsLastError(), 1234U);
  }));
  const auto blocked = Must(Spawn({.name = "blocked"}, SleepInPlainSight));
  const uint32_t line = __LINE__ - 1;
  EXPECT_TRUE(IsIn("busy", "SpinInPlainSight"));
  // musl's own functions have no tables to unwind by.
  EXPECT_TRUE(RuntimeName() == "musl" || IsIn("blocked", "SleepInPlainSight"));
  EXPECT_TRUE(IsIn("", "TestBody"));
  EXPECT_TRUE(Eventually([&] {
    return stage == 1 &&
           Find(DumpThreads(), "busy").cpu_time > absl::ZeroDuration();
  }));

  const ThreadDump dump = DumpOnceWaiting("blocked", "SleepFor");
  stage = 2;
  EXPECT_EQ(Find(dump, "busy").os_id, os_id);
  EXPECT_EQ(Find(dump, "busy").wait, "");
  EXPECT_EQ(Find(dump, "blocked").id, blocked.ref().id());
  EXPECT_EQ(Find(dump, "blocked").spawned_at.line(), line);
  EXPECT_FALSE(Find(dump, "blocked").stack.empty());
  EXPECT_FALSE(Find(dump, "blocked").task.has_value());
}

void SleepInThirdAttempt() {
  const auto bound = attempt.Bind(3);
  SleepInPlainSight();
}

TEST(Dump, ShowsTasksWaitsLabelledValuesAndQueues) {
  const auto pool = Must(
      ThreadPool::Create({.threads = 1, .thread_options = {.name = "io"}}));
  RunLoop loop;
  ASSERT_OK(loop.Start({.name = "ui"}));
  const auto outer = request.Bind("old");
  const auto inner = request.Bind("r-17");
  const auto secret = password.Bind("hunter2");
  EXPECT_OK(Must(pool->Submit([] {})).Get());

  const uint32_t line = __LINE__;
  auto slow = Must(pool->Submit(SleepInThirdAttempt));
  ASSERT_OK(loop.Post([&] { slow.WaitFor(absl::InfiniteDuration()); }));
  const uint32_t post_line = __LINE__ - 1;
  for (int i = 0; i < 2; ++i) ASSERT_OK(pool->Schedule([] {}));
  auto sender =
      Must(Spawn({.name = "sender"}, [&] { return loop.Send([] {}); }));
  DumpOnceWaiting("io-0", "SleepFor");
  DumpOnceWaiting("sender", "Send");
  const ThreadDump dump = DumpOnceWaiting("ui", "Get");
  slow.RequestStop();

  const ThreadReport worker = Find(dump, "io-0");
  const ThreadReport ui = Find(dump, "ui");
  EXPECT_EQ(worker.task.value().line(), line + 1);
  EXPECT_EQ(worker.context, Context({{"attempt", "3"}, {"request", "r-17"}}));
  EXPECT_EQ(ui.task.value().line(), post_line);
  EXPECT_EQ(ui.awaited_task.value().line(), line + 1);
  EXPECT_EQ(ui.awaited_thread, worker.id);
  EXPECT_EQ(Find(dump, "sender").awaited_thread, ui.id);
  const std::string text = absl::StrCat(dump);
  EXPECT_TRUE(absl::StrContains(text, "size 1, 1 running, 2 queued, 1 done"))
      << text;
  EXPECT_TRUE(absl::StrContains(
      text, absl::StrCat("loop \"ui\" on thread ", ui.id,
                         ": size 1, 1 running, 1 queued, 0 done")))
      << text;
  EXPECT_FALSE(absl::StrContains(text + dump.ToJson(), "hunter2"));

  EXPECT_OK(sender.Join());
  pool->Wait();
  const ThreadReport idle = Find(DumpOnceWaiting("io-0", "idle"), "io-0");
  EXPECT_FALSE(idle.task.has_value());
  EXPECT_EQ(idle.context, Context());
}

uint32_t OwnTaskLine() {
  for (const ThreadReport& thread : DumpThreads().threads) {
    if (thread.id == CurrentThread().id() && thread.task)
      return thread.task->line();
  }
  return 0;
}

Future<uint32_t> LineOnPool(ThreadPool& pool) {
  EXPECT_OK(co_await ResumeOn(pool));
  co_return OwnTaskLine();
}

TEST(Dump, NamesTheInnermostTask) {
  const auto pool = Pool(1);
  const uint32_t line = __LINE__;
  const auto outer = [&] {
    EXPECT_EQ(*Must(pool->Submit(OwnTaskLine)).Get(), line + 2);
    EXPECT_EQ(OwnTaskLine(), line + 5);
  };
  EXPECT_OK(pool->Schedule(outer));
  pool->Wait();
  const uint32_t coroutine = *LineOnPool(*pool).Get();
  EXPECT_TRUE(coroutine < line && coroutine > line - 10) << coroutine;
  EXPECT_EQ(OwnTaskLine(), 0U);
}

TEST(Dump, ManyIdleWorkersTakeFewLines) {
  const auto pool = Pool(300);
  ThreadDump dump;
  EXPECT_TRUE(Eventually([&] {
    dump = DumpThreads();
    return std::ranges::count_if(dump.threads,
                                 [](const ThreadReport& thread) {
                                   return thread.wait == "idle" &&
                                          !thread.stack.empty();
                                 }) == 300 &&
           std::ranges::count(dump.ToString(), '\n') < 200;
  })) << dump;
}

TEST(Dump, SurvivesThreadsThatAllocateThrowLoadStartAndExit) {
  const std::string program = testing::internal::GetArgvs().front();
  const auto pool = Pool(2);
  ThreadGroup group;
  const auto repeat = [&](auto step) {
    EXPECT_OK(group.Spawn([step](const std::stop_token& stop) {
      for (int i = 0; !stop.stop_requested(); ++i) {
        step(i);
        if (i % 16 == 0)
          absl::SleepFor(absl::Microseconds(100));  // Leaves the dumps a CPU.
      }
    }));
  };
  repeat([](int i) {
    const auto bound = request.Bind(std::string(i % 5000, 'x'));
    const auto count = attempt.Bind(i);
  });
#ifdef ABSL_HAVE_EXCEPTIONS
  repeat(
      [](int) { EXPECT_THROW(throw std::range_error("x"), std::range_error); });
#endif
  repeat([&](int) {
    if (void* const library = OpenLibrary(program, "empty_library"))
      CloseLibrary(library);
  });
  repeat([](int) { EXPECT_OK(Must(Spawn([] {})).Join()); });
  repeat([&](int i) {
    const auto bound = attempt.Bind(i);
    EXPECT_OK(Must(pool->Submit([] {})).Get());
    if (i % 1000 == 0) DumpThreads();
  });
  const char* const wanted = std::getenv("WEFT_DUMPS");
  const int dumps = wanted != nullptr ? std::atoi(wanted) : Scaled(1000);
  int64_t stacks = 0;
  for (int i = 0; i < dumps; ++i) {
    for (const ThreadReport& thread : DumpThreads().threads)
      stacks += thread.stack.empty() ? 0 : 1;
  }
  EXPECT_GE(stacks, 5 * dumps);
}

TEST(Dump, WorksInTheChildOfAFork) {
  const auto pool = Pool(2);
  DumpThreads();
  const HangWatch watch(absl::Hours(1));
  EXPECT_TRUE(SucceedsInForkedChild([] {
    const ThreadDump dump = DumpThreads();
    return dump.threads.size() == 1 && dump.pools.empty();
  }));
}

// HangWatch -------------------------------------------------------------------

TEST(HangWatch, FiresOnceAndNotEarlyWithWhatTheThreadIsDoingByThen) {
  const auto pool = Pool(1);
  std::atomic<int> calls = 0;
  Promise<ThreadReport> seen;
  ThreadReport report;
  const auto hang = [&] {
    const HangWatch patient(absl::Hours(1),
                            [](const ThreadReport&) { ADD_FAILURE(); });
    const absl::Time start = absl::Now();
    const auto bound = request.Bind("r-5");
    const HangWatch watch(
        absl::Milliseconds(50), [&](const ThreadReport& hung) {
          ++calls;
          EXPECT_GE(absl::Now() - start, absl::Milliseconds(49));
          EXPECT_GE(DumpThreads().threads.size(), 2U);
          seen.Set(hung);
        });
    report = Must(seen.future().Get());
    absl::SleepFor(absl::Milliseconds(120));
  };
  const uint32_t line = __LINE__;
  EXPECT_OK(pool->Schedule(hang));
  pool->Wait();
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(report.name, "pool-0");
  EXPECT_EQ(report.task.value().line(), line + 1);
  EXPECT_EQ(report.context, Context({{"request", "r-5"}}));
  EXPECT_TRUE(report.stack.empty());
}

TEST(HangWatch, LogsByDefaultAndASlowHandlerDelaysNoOther) {
  const CapturedLog log;
  const auto bound = request.Bind("r-6");
  absl::Notification has_begun;
  absl::Notification may_end;
  bool has_ended = false;
  {
    const HangWatch slow(absl::Seconds(-1), [&](const ThreadReport&) {
      has_begun.Notify();
      may_end.WaitForNotification();
      absl::SleepFor(absl::Milliseconds(20));
      has_ended = true;
    });
    has_begun.WaitForNotification();
    const HangWatch never(absl::InfiniteDuration());
    const HangWatch logged(absl::Milliseconds(1));
    EXPECT_TRUE(Eventually([&] { return log.Has(R"("request" = "r-6")"); }));
    may_end.Notify();
  }
  EXPECT_TRUE(has_ended);
  EXPECT_TRUE(log.Has("dump_test.cc"));
}

TEST(HangWatch, EndsInAnyOrderOnAnyThreadAndThenCostsNothing) {
  std::vector<std::unique_ptr<HangWatch>> watches;
  EXPECT_OK(Must(Spawn([&] {
              for (int i = 0; i < 1000; ++i) {
                watches.push_back(std::make_unique<HangWatch>(absl::Hours(1)));
                if (i % 3 == 0) watches[i / 2] = nullptr;
              }
            })).Join());
  watches.clear();
  for (const bool is_warm : {false, true}) {
    TakeAllocationCount();
    for (int i = 0; i < 10'000; ++i) const HangWatch watch(absl::Hours(1));
    EXPECT_TRUE(TakeAllocationCount() == 0 || !is_warm);
  }
}

Future<ThreadReport> HangInACoroutine() {
  const auto bound = request.Bind("slow");
  Promise<ThreadReport> seen;
  auto report = seen.future();
  const HangWatch watch(absl::Milliseconds(100),
                        [&](const ThreadReport& hung) { seen.Set(hung); });
  co_return co_await std::move(report);
}

TEST(HangWatch, NamesASuspendedCoroutinesRequestAndNotItsThreads) {
  const auto bound = request.Bind("innocent");
  EXPECT_EQ(Must(HangInACoroutine().Get()).context,
            Context({{"request", "slow"}}));
}

TEST(HangWatch, MayBeEndedByItsOwnHandler) {
  absl::Notification is_stored;
  absl::Notification has_ended;
  std::unique_ptr<HangWatch> watch;
  watch = std::make_unique<HangWatch>(absl::ZeroDuration(),
                                      [&, end = WhenDestroyed([&] {
                                            has_ended.Notify();
                                          })](const ThreadReport&) {
                                        is_stored.WaitForNotification();
                                        watch = nullptr;
                                      });
  is_stored.Notify();
  EXPECT_TRUE(has_ended.WaitForNotificationWithTimeout(absl::Seconds(30)));
}

// The scope ends just as its alarm is raised.
TEST(HangWatch, NeverCallsAfterItsScope) {
  int calls = 0;
  for (int round = 0; round < 100 || calls == 0; ++round) {
    auto is_open = std::make_shared<std::atomic<bool>>(true);
    {
      const HangWatch watch(absl::ZeroDuration(),
                            [&, is_open](const ThreadReport&) {
                              EXPECT_TRUE(*is_open);
                              ++calls;
                            });
      absl::SleepFor(absl::Microseconds(round * 97 % 25'000));
    }
    *is_open = false;
    EXPECT_EQ(is_open.use_count(), 1);
  }
}

}  // namespace
}  // namespace weft::test
