// Callables, arguments, results and exceptions.

#include <any>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "weft/compat.h"
#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_group.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

int Twice(int value) { return 2 * value; }

TEST(Binding, TakesFunctionsLambdasAndMemberPointers) {
  struct Counter {
    int Add(int amount) { return count += amount; }
    int count = 1;
  } counter;
  EXPECT_EQ(Must(Must(Spawn(Twice, 21)).Join()), 42);
  EXPECT_EQ(Must(Must(Spawn(&Counter::Add, &counter, 2)).Join()), 3);
  EXPECT_EQ(Must(Must(Spawn(&Counter::Add, std::ref(counter), 4)).Join()), 7);
  EXPECT_EQ(Must(Must(Spawn(&Counter::count, counter)).Join()), 7);
  EXPECT_EQ(Must(Must(Spawn([](auto x) { return x + 1; }, 1)).Join()), 2);
}

TEST(Binding, AMemberFunctionTakesItsTokenAfterItsObject) {
  struct Server {
    int Run(std::stop_token stop, int port) const {
      AwaitStop(stop);
      return port;
    }
    void Serve(const std::stop_token& stop) {
      EXPECT_TRUE(stop.stop_possible());
    }
  } server;
  auto thread = Must(Spawn(&Server::Run, server, 80));
  thread.RequestStop();
  EXPECT_EQ(Must(thread.Join()), 80);
  const compat::jthread drop_in(&Server::Serve, &server);
  ThreadGroup group;
  EXPECT_OK(group.Spawn(&Server::Serve, std::ref(server)));
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  EXPECT_OK(
      Must(pool->Submit(&Server::Serve, std::make_unique<Server>())).Get());
}

// Looking inside this type, as argument-dependent lookup does, cannot compile.
struct Incomplete;
template <typename T>
struct Holder {
  T value;
};

TEST(Binding, NeverLooksIntoAnArgumentsType) {
  Holder<Incomplete>* const opaque = nullptr;
  std::atomic<int> calls = 0;
  const auto body = [&](Holder<Incomplete>*) { ++calls; };
  EXPECT_OK(Spawn(body, opaque)->Join());
  EXPECT_OK(Spawn({.name = "n"}, body, opaque)->Join());
  EXPECT_OK(UnstartedThread(body).Start(opaque)->Join());
  compat::thread(body, opaque).join();
  compat::jthread(compat::thread::name_hint("n"), body, opaque).join();
  EXPECT_OK(ThreadGroup().Spawn(body, opaque));
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  EXPECT_OK(pool->Schedule(absl::Seconds(1), body, opaque));
  EXPECT_OK(pool->Submit(body, opaque)->Get());
  EXPECT_EQ(calls, 8);

  void (*const function)(Holder<Incomplete>*) = [](Holder<Incomplete>*) {};
  EXPECT_OK(SpawnDetached(function, opaque));
  const auto echo = [](Holder<Incomplete>* given) { return given; };
  EXPECT_TRUE(Spawn(echo, opaque).value().Join().value() == opaque);
}

TEST(Binding, TakesMoveOnlyCallablesArgumentsAndResults) {
  auto thread = Must(Spawn(
      [a = std::make_unique<int>(1)](std::unique_ptr<int> b) {
        return std::make_unique<int>(*a + *b);
      },
      std::make_unique<int>(2)));
  EXPECT_EQ(*Must(thread.Join()), 3);
}

TEST(Binding, TakesAnyNumberOfArguments) {
  const auto sum = [](int a, int b, int c, int d, int e, int f, int g, int h,
                      int i = 0) { return a + b + c + d + e + f + g + h + i; };
  EXPECT_EQ(Must(Must(Spawn(sum, 1, 2, 3, 4, 5, 6, 7, 8)).Join()), 36);
  EXPECT_EQ(Must(Must(Spawn(sum, 1, 2, 3, 4, 5, 6, 7, 8, 9)).Join()), 45);
  EXPECT_EQ(
      Must(Must(Spawn({.name = "n"}, sum, 1, 2, 3, 4, 5, 6, 7, 8, 9)).Join()),
      45);
}

TEST(Binding, CopiesOnceOnTheCreatorAndInvokesAsRvalues) {
  struct Spy {
    explicit Spy(Trace& into) : trace(&into) {}
    Spy(const Spy& other) : trace(other.trace), copied_on(OsThreadId()) {
      trace->Add("copy");
    }
    Spy(Spy&& other) noexcept : trace(other.trace) { trace->Add("move"); }
    void operator()(Spy&) & { trace->Add("lvalue"); }
    uint64_t operator()(Spy&& argument) && { return argument.copied_on; }
    Trace* trace;
    uint64_t copied_on = 0;
  };
  Trace trace;
  const Spy spy(trace);
  EXPECT_EQ(Must(Must(Spawn(spy, spy)).Join()), OsThreadId());
  EXPECT_EQ(trace.text(), "copy copy");
}

TEST(Binding, AlignsOverAlignedTypes) {
  struct alignas(256) Wide {
    char byte = 0;
  };
  for (int i = 0; i < 8; ++i) {
    auto thread = Must(
        Spawn([](Wide&& wide) { return reinterpret_cast<uintptr_t>(&wide); },
              Wide()));
    EXPECT_EQ(Must(thread.Join()) % 256, 0U);
  }
}

TEST(Binding, PassesTheThreadsStopToken) {
  absl::Notification is_running;
  auto thread = Must(Spawn(
      [&](std::stop_token stop, int value) {
        is_running.Notify();
        AwaitStop(stop);
        return value;
      },
      5));
  is_running.WaitForNotification();
  EXPECT_TRUE(thread.RequestStop());
  EXPECT_FALSE(thread.RequestStop());
  EXPECT_EQ(Must(thread.Join()), 5);
}

TEST(Binding, KeepsEverythingInOneAllocation) {
  const auto allocations = [](auto... arguments) {
    TakeAllocationCount();
    auto thread =
        Spawn([](decltype(arguments)...) { return 1.0; }, arguments...);
    const int64_t count = TakeAllocationCount();
    EXPECT_OK(thread->Join());
    return count;
  };
  allocations();  // Warms the stack cache.
  // Where stacks are libc's, the POSIX backend keeps a record of its own.
  const int64_t expected =
      HostOs() == Os::kWindows || (HostOs() == Os::kLinux && !IsSanitized())
          ? 1
          : 2;
  EXPECT_LE(allocations(), expected);
  EXPECT_LE(allocations(std::array<char, 5000>(), 1, 2.0), expected);
}

TEST(Binding, RefusesEmptyCallables) {
  struct Type {
    void Member() {}
  } object;
  EXPECT_ERROR(Spawn(static_cast<void (*)()>(nullptr)), kInvalidArgument,
               "null");
  EXPECT_ERROR(Spawn(std::function<void()>()), kInvalidArgument, "empty");
  EXPECT_ERROR(SpawnDetached(absl::AnyInvocable<void()>()), kInvalidArgument,
               "empty");
  EXPECT_ERROR(Spawn(decltype (&Type::Member)(), &object), kInvalidArgument,
               "null");
}

TEST(Result, IsNeverNested) {
  static_assert(
      std::is_same_v<decltype(Spawn([] {})), absl::StatusOr<Thread<>>>);
  const absl::Status status =
      Must(Spawn([] { return absl::DataLossError("x"); })).Join();
  EXPECT_EQ(status, absl::DataLossError("x"));
  const absl::StatusOr<int> value =
      Must(Spawn([] { return absl::StatusOr<int>(4); })).Join();
  EXPECT_EQ(value, absl::StatusOr<int>(4));
}

TEST(Result, MayBeATypeThatAcceptsAnything) {
  EXPECT_TRUE(Must(Must(Spawn([] { return std::any(3); })).Join()).has_value());
}

TEST(Result, AFailureThatNobodyCollectsIsLogged) {
  const CapturedLog log;
  Must(Spawn({.name = "dropped"}, [] { return absl::DataLossError("one"); }));
  EXPECT_TRUE(log.Has("\"dropped\" started at "));
  EXPECT_TRUE(
      log.Has("failed, and nobody collected its result: DATA_LOSS: one"));

  EXPECT_OK(Must(Spawn([] {
              return absl::StatusOr<int>(absl::DataLossError("two"));
            })).Detach());
  EXPECT_TRUE(Eventually([&] { return log.Has("two"); }));

  Must(Spawn([] { return absl::CancelledError("three"); }));
  Must(Spawn([] { return absl::DataLossError("four"); })).Join().IgnoreError();
  EXPECT_FALSE(log.Has("three"));
  EXPECT_FALSE(log.Has("four"));
}

TEST(Result, IsNotKeptAliveByARef) {
  bool is_destroyed = false;
  ThreadRef ref;
  ref = Must(Spawn([&] {
          return WhenDestroyed([&] { is_destroyed = true; });
        })).ref();
  EXPECT_TRUE(is_destroyed);
}

TEST(TwoSteps, OptionsCanChangeUntilStart) {
  UnstartedThread job({.name = "first"}, [](int value) {
    return OsThreadName() + std::to_string(value);
  });
  job.options().name = "second";
  EXPECT_EQ(Must(Must(job.Start(2)).Join()), "second2");
  EXPECT_ERROR(job.Start(3), kFailedPrecondition, "started already");
}

TEST(TwoSteps, OneOfRacingStartsWins) {
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> runs = 0;
    std::atomic<int> winners = 0;
    UnstartedThread job([&] { ++runs; });
    absl::Notification go;
    std::vector<Thread<>> racers(4);
    for (Thread<>& racer : racers) {
      racer = Must(Spawn([&] {
        go.WaitForNotification();
        winners += job.Start().ok() ? 1 : 0;
      }));
    }
    go.Notify();
    racers.clear();
    EXPECT_EQ(winners, 1);
    EXPECT_EQ(runs, 1);
  }
}

#ifdef ABSL_HAVE_EXCEPTIONS

Options Forwarding() { return {.on_exception = OnException::kRethrowInJoin}; }

void Throw() { throw std::runtime_error("thrown"); }

TEST(Exception, IsRethrownInJoinAfterTeardown) {
  Trace trace;
  Options options = Forwarding();
  options.on_exit = trace.Adder("on_exit");
  auto thread = Must(Spawn(options, Throw));
  EXPECT_THROW(thread.Join().IgnoreError(), std::runtime_error);
  EXPECT_FALSE(thread.joinable());
  EXPECT_EQ(trace.text(), "on_exit");
}

TEST(Exception, FromACopyReachesTheCreator) {
  struct Uncopyable {
    Uncopyable() = default;
    Uncopyable(const Uncopyable&) { Throw(); }
  };
  const int64_t before = LiveAllocations();
  EXPECT_THROW(Spawn([](const Uncopyable&) {}, Uncopyable()).IgnoreError(),
               std::runtime_error);
  EXPECT_LE(LiveAllocations(), before);
}

void ThrowPastAGuard() {
  static std::atomic<bool> has_unwound = false;
  const auto guard = WhenDestroyed([] { has_unwound = true; });
  std::set_terminate([] { std::_Exit(has_unwound ? 1 : 42); });
  Throw();
}

TEST(ExceptionDeathTest, TerminatesWithTheThrowSiteOnTheStack) {
  EXPECT_EXIT(Must(Spawn(ThrowPastAGuard)).Join().IgnoreError(),
              testing::ExitedWithCode(42), "");
}

void InstallHandler() {
  std::set_terminate([] { std::_Exit(std::current_exception() ? 42 : 1); });
}

void ThrowWithHandler() {
  InstallHandler();
  Throw();
}

TEST(ExceptionDeathTest, ThatNobodyCollectsTerminates) {
  InstallHandler();
  EXPECT_EXIT(Must(Spawn(Forwarding(), ThrowWithHandler)),
              testing::ExitedWithCode(42), "");
  EXPECT_EXIT(
      {
        SpawnDetached(Forwarding(), ThrowWithHandler).IgnoreError();
        absl::Notification().WaitForNotificationWithTimeout(absl::Minutes(1));
      },
      testing::ExitedWithCode(42), "");
}

#endif

}  // namespace
}  // namespace weft::test
