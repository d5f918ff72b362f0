// Stopping a Future, and building on it: Then, Promise, WhenAll and WhenAny.

#include "weft/future.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/context.h"
#include "weft/run_loop.h"
#include "weft/test/allocations.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"

namespace weft::test {
namespace {

constinit const ContextLocal<int> request;

int Next(absl::StatusOr<int> n) { return *n + 1; }

// RequestStop -----------------------------------------------------------------

TEST(FutureStop, AQueuedTaskEndsAtOnceAndFreesItsPlace) {
  const auto pool = Pool(1, /*max_queued=*/1);
  Tally tally;
  const Occupied occupied(*pool);
  auto future = Must(pool->Submit(tally.Work()));
  EXPECT_TRUE(future.RequestStop());
  EXPECT_FALSE(future.RequestStop());
  EXPECT_EQ(tally.ends, 1);
  EXPECT_CODE(future.Get(), kCancelled);
  EXPECT_EQ(tally.runs, 0);
  EXPECT_OK(pool->Schedule(absl::ZeroDuration(), [] {}));
}

TEST(FutureStop, ReachesThatTaskAlone) {
  const auto pool = Pool(1);
  absl::Notification has_started;
  Future<absl::Status> child;
  auto future = Must(pool->Submit([&] {
    child = Must(pool->Submit([] { return SleepFor(absl::ZeroDuration()); }));
    has_started.Notify();
    return SleepUntilStopped();
  }));
  has_started.WaitForNotification();
  future.RequestStop();
  EXPECT_CODE(future.Get(), kCancelled);
  EXPECT_OK(child.Get());
}

TEST(FutureStop, ReachesWorkThatAnotherThreadIsGetting) {
  const auto pool = Pool(1);
  Future<absl::Status> future;
  // Only Get can start it, so the stop comes while Get is running.
  const auto get = [&] {
    future = Must(pool->Submit([&] {
      EXPECT_TRUE(
          Must(Must(Spawn([&] { return future.RequestStop(); })).Join()));
      return SleepFor(absl::Seconds(10));
    }));
    return future.Get();
  };
  EXPECT_CODE(Must(pool->Submit(get)).Get(), kCancelled);
  EXPECT_FALSE(future.RequestStop());
}

TEST(FutureStop, ReachesWorkThatWasAssignedDuringGet) {
  const auto pool = Pool(1);
  Promise<> promise;
  Future<> future;
  const auto get = [&] {
    future = Must(pool->Submit([&] { future = promise.future(); }));
    return future.Get();
  };
  EXPECT_OK(Must(pool->Submit(get)).Get());
  EXPECT_TRUE(future.RequestStop());
}

TEST(FutureStop, RacesGetWhichFreesTheTask) {
  const auto pool = Pool(2);
  const auto stopper = Pool(1);
  for (int round = 0; round < Scaled(10'000); ++round) {
    Tally tally;
    const auto race = [&] {
      Future<> future = Must(pool->Submit(tally.Work()));
      Future<> stop = Must(stopper->Submit([&] { future.RequestStop(); }));
      Dawdle(round);
      tally.Check(future.Get());
      return stop.Get();
    };
    ASSERT_OK(round % 2 == 0 ? race() : Must(pool->Submit(race)).Get());
  }
}

TEST(FutureStop, RacesTheStartTheEndAndThePoolsEnd) {
  auto pool = Pool(2);
  for (int round = 0; round < Scaled(30'000); ++round) {
    Tally tally;
    Future<> future;
    const auto submit = [&] { future = Must(pool->Submit(tally.Work())); };
    if (round % 3 == 0) {
      submit();
    } else if (round % 3 == 1) {
      ASSERT_OK(Must(pool->Submit(submit)).Get());  // In a worker's own queue.
    } else {
      future = Must(pool->Submit([] {
               })).Then(*pool, [work = tally.Work()](absl::Status) { work(); });
    }
    Thread<> destroyer;
    if (round % 100 == 0 && round % 3 != 2)
      destroyer = Must(Spawn([&] { pool = Pool(2); }));
    Dawdle(round);
    future.RequestStop();
    tally.Check(future.Get());
  }
}

// Then ------------------------------------------------------------------------

TEST(Then, RunsWhereItIsToldInTheContextOfItsCall) {
  const auto pool = Pool(2);
  RunLoop loop;
  ASSERT_OK(loop.Start());
  Promise<int> promise;
  Future<std::string> future;
  {
    const auto bound = request.Bind(5);
    future = promise.future()
                 .Then(*pool,
                       [&](std::stop_token token, auto n) {
                         EXPECT_TRUE(pool->CurrentWorker().has_value());
                         EXPECT_TRUE(token == CurrentStopToken());
                         return std::make_unique<int>(*n + *request.Get());
                       })
                 .Then(loop, [&](absl::StatusOr<std::unique_ptr<int>> n) {
                   EXPECT_EQ(SynchronizationContext::Current(), &loop);
                   return absl::StrCat(**n, "/", *request.Get());
                 });
  }
  promise.Set(1);
  EXPECT_EQ(Must(future.Get()), "6/5");
}

TEST(Then, AFailedStatusReachesTheFunction) {
  const auto pool = Pool(1);
  const auto code = [](absl::Status status) { return status.code(); };
  auto failed = Must(pool->Submit([] { return absl::NotFoundError(""); }));
  EXPECT_EQ(Must(std::move(failed).Then(*pool, code).Get()),
            absl::StatusCode::kNotFound);
  EXPECT_EQ(Must(Future<>().Then(*pool, code).Get()),
            absl::StatusCode::kFailedPrecondition);
  void (*null)(absl::Status) = nullptr;
  EXPECT_ERROR(Future<>().Then(*pool, null).Get(), kInvalidArgument, "null");
}

TEST(Then, SaysSoIfItsPlaceHasStoppedOrGone) {
  Promise<> promises[3];
  Tally tallies[3];
  const auto then = [&](int i, auto& place) {
    return promises[i].future().Then(
        place, [work = tallies[i].Work()](absl::Status) { work(); });
  };
  const auto stopped = Pool(1);
  auto loop = std::make_unique<RunLoop>();
  Future<> futures[] = {then(0, *Pool(1)), then(1, *stopped), then(2, *loop)};
  stopped->RequestStop();
  loop = nullptr;
  for (int i = 0; i < 3; ++i) {
    promises[i].Set();
    EXPECT_ERROR(futures[i].Get(), kFailedPrecondition, "stopped");
    EXPECT_EQ(tallies[i].runs, 0);
    EXPECT_EQ(tallies[i].ends, 1);
  }
}

TEST(Then, AUsersContextMayRunRefuseOrDropIt) {
  ManualContext context;
  const auto bound = request.Bind(3);
  const auto start = [&] {
    Promise<> promise;
    promise.Set();
    return promise.future().Then(context,
                                 [](absl::Status) { return *request.Get(); });
  };
  Future<int> future = start();
  ExecutionContext().Run([&] { context.RunAll(); });
  EXPECT_EQ(Must(future.Get()), 3);

  future = start();
  future.RequestStop();
  EXPECT_CODE(future.Get(), kCancelled);
  context.RunAll();

  future = start();
  SynchronizationContext::SetCurrent(&context);
  EXPECT_ERROR(future.Get(), kFailedPrecondition, "own loop");
  SynchronizationContext::SetCurrent(nullptr);
  context.posted.clear();
  EXPECT_ERROR(future.Get(), kAborted, "threw the work away");

  context.answer = absl::UnavailableError("closed");
  EXPECT_EQ(start().Get().status(), context.answer);
}

TEST(Then, AStopPassesBackAndWaitsForWhatIsRunning) {
  const auto pool = Pool(2);
  absl::Notification has_started;
  bool has_ended = false;
  Tally tally;
  auto future =
      Must(pool->Submit([&] {
        has_started.Notify();
        SleepUntilStopped().IgnoreError();
        has_ended = true;
      })).Then(*pool, [work = tally.Work()](absl::Status) { work(); });
  has_started.WaitForNotification();
  future.RequestStop();
  const absl::Status status = future.Get();
  EXPECT_CODE(status, kCancelled);
  EXPECT_TRUE(has_ended);
  tally.Check(status);
}

TEST(Then, NeverWaitsForRoomAndCountsForWaitAndForTheDestructor) {
  std::atomic<int> runs = 0;
  const auto count = [&](absl::Status) { ++runs; };
  auto pool = Pool(1, /*max_queued=*/1);
  {
    const Occupied occupied(*pool);
    Must(pool->Submit([] {})).Then(*pool, count).Then(*pool, count);
    Promise<> promise;
    promise.future().Then(*pool, count);
    promise.Set();
  }
  pool->Wait();
  EXPECT_EQ(runs, 3);
  Must(pool->Submit([] {
    absl::SleepFor(absl::Milliseconds(20));
  })).Then(*pool, count);
  pool = nullptr;
  EXPECT_EQ(runs, 4);
}

TEST(Then, AnUncollectedFailureIsLoggedWithItsPlace) {
  const CapturedLog log;
  const auto pool = Pool(1);
  const int line = __LINE__;
  Future<>().Then(*pool, [](absl::Status) { return absl::DataLossError("a"); });
  pool->Submit([] { return absl::DataLossError("b"); }).IgnoreError();
  pool->Wait();
  EXPECT_TRUE(log.Has(absl::StrCat("future_test.cc:", line + 1, " failed")));
  EXPECT_TRUE(log.Has(absl::StrCat("future_test.cc:", line + 2, " failed")));
}

// Promise ---------------------------------------------------------------------

TEST(Promise, OnlyTheFirstResultCounts) {
  Promise<std::vector<int>> promise;
  Future<std::vector<int>> future = promise.future();
  EXPECT_FALSE(promise.future().valid());
  EXPECT_FALSE(future.WaitFor(absl::ZeroDuration()));
  std::atomic<int> wins = 0;
  {
    const auto set = [&] { wins += promise.Set({1, 2}) ? 1 : 0; };
    const Thread<> threads[] = {Must(Spawn(set)), Must(Spawn(set))};
  }
  EXPECT_EQ(wins, 1);
  EXPECT_FALSE(promise.Set(absl::InternalError("")));
  EXPECT_EQ(Must(future.Get()).size(), 2U);
}

TEST(Promise, BrokenIsAbortedAndStoppedIsCancelled) {
  const CapturedLog log;
  Future<int> future = Promise<int>().future();
  EXPECT_ERROR(future.Get(), kAborted, "Promise");
  Promise<int> promise;
  promise = {};  // One that nobody waits for is no failure.
  future = promise.future();
  future.RequestStop();
  EXPECT_FALSE(promise.Set(1));
  EXPECT_CODE(future.Get(), kCancelled);
  EXPECT_FALSE(log.Has("weft"));
}

TEST(Promise, ItsProducerSeesAStopAndALateFailureIsLogged) {
  const CapturedLog log;
  const int line = __LINE__;
  Promise<int> promise;
  Future<int> any = WhenAny(Futures(promise.future()));
  const std::stop_token token = promise.stop_token();
  EXPECT_FALSE(token.stop_requested());
  const auto consumer = Must(Spawn([&] { any.RequestStop(); }));
  EXPECT_CODE(SleepFor(token, absl::Hours(1)), kCancelled);
  EXPECT_CODE(any.Get(), kCancelled);
  EXPECT_FALSE(promise.Set(absl::CancelledError()));
  EXPECT_FALSE(log.Has("weft"));
  EXPECT_FALSE(promise.Set(absl::DataLossError("too late")));
  EXPECT_TRUE(log.Has(absl::StrCat("future_test.cc:", line + 1, " failed")));
}

TEST(Promise, DestroyedBecauseOfAStopIsCancelled) {
  auto promise = std::make_unique<Promise<>>();
  Future<> future = promise->future();
  const std::stop_callback give_up(promise->stop_token(), [&] {
    EXPECT_FALSE(promise->Set());
    promise = nullptr;
  });
  future.RequestStop();
  EXPECT_CODE(future.Get(), kCancelled);
}

// WhenAll and WhenAny ---------------------------------------------------------

TEST(WhenAll, GivesTheValuesInOrder) {
  Promise<absl::StatusOr<int>> promises[3];
  Future<std::vector<int>> all = WhenAll(Futures(
      promises[0].future(), promises[1].future(), promises[2].future()));
  for (const int i : {2, 0, 1}) promises[i].Set(10 * i);
  EXPECT_EQ(Must(all.Get()), std::vector({0, 10, 20}));
  Future<> none = WhenAll(std::vector<Future<absl::Status>>());
  EXPECT_OK(none.Get());
  EXPECT_ERROR(WhenAll(Futures(Future<>())).Get(), kFailedPrecondition,
               "empty");
}

TEST(WhenAll, TheFirstFailureStopsTheRestAndTheyAreWaitedFor) {
  const CapturedLog log;
  const auto pool = Pool(2);
  absl::Notification has_started;
  bool has_ended = false;
  auto slow = Must(pool->Submit([&] {
    has_started.Notify();
    SleepUntilStopped().IgnoreError();
    absl::SleepFor(absl::Milliseconds(10));
    has_ended = true;
    return absl::InternalError("second");
  }));
  auto failing = Must(pool->Submit([&] {
    has_started.WaitForNotification();
    return absl::NotFoundError("first");
  }));
  EXPECT_CODE(WhenAll(Futures(std::move(slow), std::move(failing))).Get(),
              kNotFound);
  EXPECT_TRUE(has_ended);
  EXPECT_TRUE(log.Has("second"));
  EXPECT_FALSE(log.Has("first"));
}

TEST(WhenAny, TheFirstSuccessWinsAndStopsTheRest) {
  Promise<int> promises[3];
  Future<int> any = WhenAny(Futures(promises[0].future(), promises[1].future(),
                                    promises[2].future()));
  promises[0].Set(absl::CancelledError());
  EXPECT_FALSE(any.WaitFor(absl::ZeroDuration()));
  promises[2].Set(2);
  EXPECT_FALSE(promises[1].Set(1));
  EXPECT_EQ(Must(any.Get()), 2);
}

TEST(WhenAny, FailsOnlyIfAllDo) {
  Promise<> promises[2];
  Future<> any = WhenAny(Futures(promises[0].future(), promises[1].future()));
  promises[1].Set(absl::NotFoundError(""));
  promises[0].Set(absl::CancelledError());
  EXPECT_CODE(any.Get(), kNotFound);
  EXPECT_ERROR(WhenAny(std::vector<Future<>>()).Get(), kInvalidArgument,
               "WhenAny");
}

TEST(Unwrap, FlattensAndPassesOnAStop) {
  const auto pool = Pool(1);
  Promise<int> promises[2];
  const auto start = [&](int i) {
    return Must(pool->Submit([&, i] { return promises[i].future(); }));
  };
  Future<int> set = start(0).Unwrap();
  Future<int> stopped = Unwrap(start(1));
  pool->Wait();
  promises[0].Set(4);
  stopped.RequestStop();
  EXPECT_EQ(Must(set.Get()), 4);
  EXPECT_CODE(stopped.Get(), kCancelled);
  pool->RequestStop();
  EXPECT_ERROR(Unwrap(pool->Submit([] { return Future<>(); })).Get(),
               kFailedPrecondition, "stopped");
  EXPECT_CODE(Future<Future<int>>().Unwrap().Get(), kFailedPrecondition);
}

#ifdef ABSL_HAVE_EXCEPTIONS
TEST(Then, AnExceptionSkipsFunctionsAndPassesThroughEverything) {
  const auto pool = Pool(1);
  const auto fails = [&] {
    return Must(pool->Submit([]() -> int { throw std::range_error("x"); }));
  };
  Future<int> future = fails()
                           .Then(*pool,
                                 [](auto) {
                                   ADD_FAILURE();
                                   return Future<int>();
                                 })
                           .Unwrap();
  EXPECT_THROW(
      WhenAll(Futures(WhenAny(Futures(std::move(future))))).Get().IgnoreError(),
      std::range_error);
}
#endif

// Waiting where the work is needed
// ----------------------------------------------

TEST(NestedGet, RunsWhatItDependsOnAndNothingElse) {
  const auto pool = Pool(1);
  auto outer = Must(pool->Submit([&] {
    const auto has_other_run = std::make_shared<bool>(false);
    EXPECT_OK(pool->Schedule([=] { *has_other_run = true; }));
    Promise<int> later;
    Future<std::vector<int>> all = WhenAll(Futures(
        Must(pool->Submit([] { return 1; })).Then(*pool, Next),
        later.future().Then(*pool, Next).Then(*pool, Next),
        Must(pool->SubmitAfter(absl::Milliseconds(5), [] { return 7; })),
        Unwrap(Must(pool->Submit(
            [&] { return Must(pool->Submit([] { return 9; })); })))));
    const auto setter = Must(Spawn([&] {
      absl::SleepFor(absl::Milliseconds(20));
      later.Set(3);
    }));
    EXPECT_EQ(Must(all.Get()), std::vector({2, 5, 7, 9}));
    EXPECT_FALSE(*has_other_run);
  }));
  EXPECT_OK(outer.Get());
}

TEST(NestedGet, OnALoopThatTheWorkNeedsItFailsAndChangesNothing) {
  const auto pool = Pool(1);
  RunLoop loop;
  ASSERT_OK(loop.Start());
  Promise<int> promise;
  Future<int> future = promise.future().Then(loop, Next).Then(*pool, Next);
  EXPECT_OK(loop.Send([&] {
    EXPECT_ERROR(future.Get(), kFailedPrecondition, "own loop");
    EXPECT_TRUE(future.WaitFor(absl::InfiniteDuration()));
    EXPECT_EQ(
        Must(Must(pool->Submit([] { return 1; })).Then(*pool, Next).Get()), 2);
  }));
  promise.Set(0);
  EXPECT_EQ(Must(future.Get()), 2);
}

// Long chains, on small stacks
// --------------------------------------------------

class LongChain : public testing::Test {
 protected:
  template <typename F>
  void OnSmallStack(F f) {
    EXPECT_OK(Must(Spawn({.stack_size = 256 << 10}, f)).Join());
  }
  Future<int> Chain(Future<int> future) {
    for (int i = 0; i < length_; ++i) {
      future = std::move(future).Then(*pool_, Next);
    }
    return future;
  }

  const int length_ = Scaled(1'000'000);
  std::unique_ptr<ThreadPool> pool_ = Must(ThreadPool::Create(
      {.threads = 1, .thread_options = {.stack_size = 256 << 10}}));
};

TEST_F(LongChain, IsCompletedAndLeavesNothingBehind) {
  const int64_t before = LiveAllocations();
  OnSmallStack([&] {
    Promise<int> promise;
    Future<int> future = Chain(promise.future());
    promise.Set(0);
    EXPECT_EQ(Must(future.Get()), length_);
  });
  pool_ = nullptr;
  EXPECT_LE(LiveAllocations(), before + 20);
}

TEST_F(LongChain, IsRunByAGetOnTheOnlyWorker) {
  auto future = Must(pool_->Submit(
      [&] { return Chain(Must(pool_->Submit([] { return 0; }))).Get(); }));
  EXPECT_EQ(Must(future.Get()), length_);
}

TEST_F(LongChain, IsCancelled) {
  OnSmallStack([&] {
    Promise<int> promise;
    Future<int> future = Chain(promise.future());
    future.RequestStop();
    EXPECT_CODE(future.Get(), kCancelled);
    EXPECT_FALSE(promise.Set(0));
  });
}

TEST_F(LongChain, OfWhenAllIsCancelledFromEitherEnd) {
  OnSmallStack([&] {
    for (const bool from_the_top : {false, true}) {
      std::vector<Promise<>> promises(length_ / 5);
      Future<> future = promises[0].future();
      for (size_t i = 1; i < promises.size(); ++i) {
        future = WhenAll(Futures(std::move(future), promises[i].future()));
      }
      from_the_top ? future.RequestStop()
                   : promises[0].Set(absl::CancelledError());
      EXPECT_CODE(future.Get(), kCancelled);
    }
  });
}

// Each link is the user's: a function that sets the next promise.
TEST_F(LongChain, OfPromisesThroughAContextThatRunsWorkAtOnce) {
  struct Immediate : SynchronizationContext {
    absl::Status Post(absl::AnyInvocable<void() &&> work) override {
      std::move(work)();
      return absl::OkStatus();
    }
  } context;
  OnSmallStack([&] {
    std::vector<Promise<int>> promises(length_ / 5 + 1);
    for (size_t i = 0; i + 1 < promises.size(); ++i) {
      promises[i].future().Then(context, [&, i](absl::StatusOr<int> n) {
        promises[i + 1].Set(*n + 1);
      });
    }
    promises[0].Set(0);
    Future<int> last = promises.back().future();
    ASSERT_TRUE(last.WaitFor(absl::ZeroDuration()));
    EXPECT_EQ(Must(last.Get()), length_ / 5);
  });
}

}  // namespace
}  // namespace weft::test
