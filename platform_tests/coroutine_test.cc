// Functions that return a Future and use co_await.

#include <cfenv>
#include <coroutine>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/context.h"
#include "weft/future.h"
#include "weft/run_loop.h"
#include "weft/test/allocations.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"

namespace weft::test {
namespace {

constinit const ContextLocal<int> request;

int Request() { return request.Get() != nullptr ? *request.Get() : 0; }

Future<int> AddOne(Future<int> input) {
  const absl::StatusOr<int> n = co_await std::move(input);
  if (!n.ok()) co_return n.status();
  co_return *n + 1;
}

// Another library's awaitable, which the test resumes by hand.
struct Gate {
  struct Awaiter : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) {
      gate->waiter = handle;
    }
    Gate* gate;
  };
  Awaiter operator co_await() { return {{}, this}; }

  std::coroutine_handle<> waiter;
};

TEST(Coroutine, StartsAtOnceAndGivesWhatGetWould) {
  const auto pool = Pool(1);
  bool has_started = false;
  const auto body = [&]() -> Future<std::vector<int>> {
    has_started = true;
    auto seven = pool->Submit([] { return 7; });
    const absl::StatusOr<int> n = co_await std::move(seven);
    absl::StatusOr<Future<>> refused = absl::NotFoundError("");
    const absl::Status refusal = co_await std::move(refused);
    EXPECT_CODE(refusal, kNotFound);
    const absl::Status empty = co_await Future<>();
    EXPECT_ERROR(empty, kFailedPrecondition, "empty");
    co_return {*n, 8};
  };
  Future<std::vector<int>> future = body();
  EXPECT_TRUE(has_started);
  EXPECT_EQ(Must(future.Get()), std::vector({7, 8}));
}

TEST(Coroutine, ComesBackToWhereItWas) {
  const auto pool = Pool(2);
  const auto other = Pool(1);
  RunLoop loop;
  ASSERT_OK(loop.Start());
  const auto nap = [] { absl::SleepFor(absl::Milliseconds(2)); };
  const auto body = [&]() -> Future<absl::Status> {
    absl::Status status = co_await ResumeOn(loop);
    status.Update(co_await pool->Submit(nap));
    EXPECT_EQ(SynchronizationContext::Current(), &loop);
    status.Update(co_await Delay(absl::Milliseconds(1)));
    EXPECT_EQ(SynchronizationContext::Current(), &loop);
    status.Update(co_await ResumeOn(*pool));
    status.Update(co_await other->Submit(nap));
    EXPECT_TRUE(pool->CurrentWorker().has_value());
    status.Update(co_await Delay(absl::ZeroDuration()));
    EXPECT_TRUE(pool->CurrentWorker().has_value());
    co_return status;
  };
  EXPECT_OK(body().Get());
}

TEST(Coroutine, WithNoPlaceItGoesOnWhereTheWorkEnded) {
  Promise<> promise;
  const auto body = [&]() -> Future<uint64_t> {
    (co_await promise.future()).IgnoreError();
    co_return OsThreadId();
  };
  Future<uint64_t> future = body();
  auto setter = Must(Spawn([&] {
    promise.Set();
    return OsThreadId();
  }));
  EXPECT_EQ(Must(future.Get()), Must(setter.Join()));
}

TEST(Coroutine, OneThatBlocksAfterADelayHoldsUpNoOtherTimer) {
  absl::Notification last_has_run;
  const auto body = [&](int number) -> Future<> {
    (co_await Delay(absl::Milliseconds(1 + number))).IgnoreError();
    number < 3 ? last_has_run.WaitForNotification() : last_has_run.Notify();
  };
  EXPECT_OK(WhenAll(Futures(body(0), body(1), body(2), body(3))).Get());
}

TEST(Coroutine, ARefusedMoveGoesOnInPlace) {
  const auto pool = Pool(1);
  pool->RequestStop();
  ManualContext context;
  context.answer = absl::UnavailableError("closed");
  const auto body = [&]() -> Future<> {
    const auto bound = request.Bind(1);
    absl::Status status = co_await ResumeOn(*pool);
    EXPECT_ERROR(status, kFailedPrecondition, "stopped");
    status = co_await ResumeOn(context);
    EXPECT_EQ(status, context.answer);
    EXPECT_EQ(Request(), 1);
  };
  EXPECT_TRUE(body().WaitFor(absl::ZeroDuration()));
}

TEST(Coroutine, IfItsPlaceHasStoppedItIsDestroyedOnceTheWorkHasEnded) {
  Promise<> promise;
  int ends = 0;
  const auto body = [&](bool sleeps) -> Future<> {
    const auto bound = request.Bind(1);
    const auto local = WhenDestroyed([&] { ends += Request(); });
    if (sleeps) {
      for (;;) (co_await Delay(absl::Hours(1))).IgnoreError();
    }
    (co_await promise.future()).IgnoreError();
    ADD_FAILURE();
  };
  Future<> futures[3];
  {
    RunLoop loop;
    EXPECT_OK(loop.Post([&] { futures[0] = body(false); }));
    EXPECT_OK(loop.Post([&] { futures[1] = body(true); }));
    EXPECT_OK(loop.RunUntilIdle());
  }
  EXPECT_EQ(ends, 1);
  promise.Set();
  EXPECT_EQ(ends, 2);
  {
    const auto pool = Pool(1);
    EXPECT_OK(pool->Schedule([&] { futures[2] = body(true); }));
    pool->Wait();
  }
  EXPECT_EQ(ends, 3);
  for (Future<>& future : futures) {
    EXPECT_ERROR(future.Get(), kFailedPrecondition, "stopped");
  }
}

// Context ---------------------------------------------------------------------

TEST(CoroutineContext, BindingsStayWithTheirCoroutine) {
  const auto pool = Pool(3);
  const auto body = [&](int id) -> Future<> {
    EXPECT_EQ(Request(), -1);
    std::optional outer = request.Bind(id);
    for (int i = 0; i < 20; ++i) {
      const auto inner = request.Bind(id + 1000);
      (co_await ResumeOn(*pool)).IgnoreError();
      const absl::StatusOr<int> seen = co_await pool->Submit(Request);
      EXPECT_EQ(*seen, id + 1000);
      EXPECT_EQ(Request(), id + 1000);
    }
    EXPECT_EQ(Request(), id);
    const auto last = request.Bind(0);
    (co_await Delay(absl::Microseconds(id))).IgnoreError();
    outer.reset();  // Out of order, and on another thread.
  };
  const auto bound = request.Bind(-1);
  std::vector<Future<>> futures;
  for (int id = 1; id <= 100; ++id) {
    futures.push_back(body(id));
    EXPECT_EQ(Request(), -1);
  }
  EXPECT_OK(WhenAll(std::move(futures)).Get());
}

TEST(CoroutineContext, SurvivesAnotherLibrarysAwaitable) {
  Gate gate;
  const auto body = [&]() -> Future<int> {
    const auto bound = request.Bind(1);
    co_await std::suspend_never();
    co_await gate;
    const int first = Request();
    co_await gate;
    co_return first + Request();
  };
  Future<int> future = body();
  EXPECT_EQ(Request(), 0);
  const auto resume = [&] {
    const auto bound = request.Bind(50);
    gate.waiter.resume();
    EXPECT_EQ(Request(), 50);
  };
  BareCalls().front().run(resume, /*joins=*/true);
  resume();
  EXPECT_EQ(Must(future.Get()), 2);

  future = body();
  gate.waiter.destroy();
  EXPECT_ERROR(future.Get(), kAborted, "destroyed");
  EXPECT_EQ(Request(), 0);
}

TEST(CoroutineContext, APropagatedStateGoesAlong) {
  static thread_local int state = 0;
  const Registration registration = AddContextPropagator(
      [] { return state; },
      [](int value) {
        return WhenDestroyed(
            [old = std::exchange(state, value)] { state = old; });
      });
  const auto pool = Pool(1);
  const auto body = [&]() -> Future<int> {
    state = 4;
    (co_await ResumeOn(*pool)).IgnoreError();
    co_return state;
  };
  EXPECT_EQ(Must(body().Get()), 4);
  EXPECT_EQ(state, 0);
  EXPECT_EQ(Must(Must(pool->Submit([] { return state; })).Get()), 0);
}

// Stopping --------------------------------------------------------------------

TEST(CoroutineStop, ReachesWhatItAwaitsThenAndLaterButNotItsCleanUp) {
  const auto pool = Pool(2);
  const auto body = [&]() -> Future<absl::Status> {
    absl::Status status = co_await pool->Submit(SleepUntilStopped);
    EXPECT_CODE(status, kCancelled);
    EXPECT_TRUE(CurrentStopToken().stop_requested());
    status = co_await Delay(absl::Hours(1));
    EXPECT_CODE(status, kCancelled);
    status = co_await ResumeOn(*pool);
    EXPECT_CODE(status, kCancelled);
    EXPECT_TRUE(pool->CurrentWorker().has_value());

    const ScopedStopToken clean_up({});
    status = co_await Delay(absl::Milliseconds(1));
    status.Update(co_await pool->SubmitAfter(absl::Milliseconds(1), [] {}));
    status.Update(SleepFor(absl::Milliseconds(1)));
    co_return status;
  };
  Future<absl::Status> future = body();
  future.RequestStop();
  EXPECT_OK(future.Get());
}

TEST(CoroutineStop, InsideAScopeItIsThatTokensThatCounts) {
  std::stop_source source;
  const auto body = [&]() -> Future<absl::Status> {
    const ScopedStopToken scope(source.get_token());
    co_return co_await Delay(absl::Hours(1));
  };
  Future<absl::Status> future = body();
  EXPECT_FALSE(CurrentStopToken() == source.get_token());
  future.RequestStop();
  EXPECT_FALSE(future.WaitFor(absl::Milliseconds(10)));
  source.request_stop();
  EXPECT_CODE(future.Get(), kCancelled);
}

TEST(CoroutineStop, DoesNotResumeADelayInsideTheStopper) {
  const auto body = []() -> Future<uint64_t> {
    (co_await Delay(absl::Hours(1))).IgnoreError();
    co_return OsThreadId();
  };
  Future<uint64_t> future = body();
  future.RequestStop();
  EXPECT_NE(Must(future.Get()), OsThreadId());
}

TEST(CoroutineStop, IsNotItsCallersButIsItsPools) {
  const auto pool = Pool(1);
  absl::Notification is_on_pool;
  const auto body = [&]() -> Future<absl::Status> {
    EXPECT_FALSE(CurrentStopToken().stop_requested());
    (co_await ResumeOn(*pool)).IgnoreError();
    is_on_pool.Notify();
    co_return SleepUntilStopped();
  };
  std::stop_source source;
  source.request_stop();
  const ScopedStopToken scope(source.get_token());
  Future<absl::Status> future = body();
  is_on_pool.WaitForNotification();
  pool->RequestStop();
  EXPECT_CODE(future.Get(), kCancelled);
}

TEST(CoroutineStop, RacesItsResumption) {
  const auto pool = Pool(2);
  const auto body = [&](Tally& tally,
                        int& resumptions) -> Future<absl::Status> {
    (co_await ResumeOn(*pool)).IgnoreError();
    ++resumptions;
    (co_await Delay(absl::Microseconds(1))).IgnoreError();
    ++resumptions;
    auto work = pool->Submit(tally.Work());
    co_return co_await std::move(work);
  };
  for (int round = 0; round < Scaled(10'000); ++round) {
    Tally tally;
    int resumptions = 0;
    Future<absl::Status> future = body(tally, resumptions);
    for (const int factor : {1, 7, 13}) Dawdle(round * factor);
    future.RequestStop();
    tally.Check(future.Get());
    ASSERT_EQ(resumptions, 2);
  }
}

// With the rest
// -----------------------------------------------------------------

TEST(Coroutine, ASubmittedLambdaIsKeptUntilItEnds) {
  const auto pool = Pool(1);
  Promise<> promise;
  bool is_destroyed = false;
  Future<Future<std::string>> outer = Must(pool->Submit(
      [&, capture = WhenDestroyed([&] { is_destroyed = true; })](
          const std::string& text) -> Future<std::string> {
        (co_await promise.future()).IgnoreError();
        co_return text;
      },
      std::string(100, 'x')));
  Future<std::string> inner = Must(outer.Get());
  EXPECT_FALSE(is_destroyed);
  promise.Set();
  EXPECT_EQ(Must(inner.Get()), std::string(100, 'x'));
  EXPECT_TRUE(is_destroyed);
}

TEST(Coroutine, TheTokenAndTheResultThatItWasGivenAreKeptToo) {
  const auto pool = Pool(1);
  Future<std::string> future =
      Unwrap(Must(pool->Submit([] { return std::string(100, 'x'); }))
                 .Then(*pool,
                       [](const std::stop_token& stop,
                          const absl::StatusOr<std::string>& text)
                           -> Future<std::string> {
                         (co_await Delay(absl::Milliseconds(1))).IgnoreError();
                         EXPECT_TRUE(stop.stop_possible());
                         co_return text;
                       }));
  EXPECT_EQ(Must(future.Get()), std::string(100, 'x'));
}

TEST(Coroutine, OneThatGoesOnBetweenTasksLeavesTheWorkerClean) {
  const auto pool = Pool(1);
  const auto body = [&]() -> Future<> {
    (co_await pool->Submit(Request)).IgnoreError();
    std::fesetround(FE_UPWARD);
  };
  {
    const Occupied occupied(*pool);
    body();
  }
  EXPECT_EQ(Must(Must(pool->Submit(std::fegetround)).Get()), FE_TONEAREST);
}

TEST(Coroutine, AStopReachesTheTokenThatItsLambdaWasGiven) {
  const auto pool = Pool(1);
  Future<bool> future =
      Unwrap(Must(pool->Submit([](std::stop_token stop) -> Future<bool> {
        (co_await Delay(absl::Hours(1))).IgnoreError();
        co_return stop.stop_requested();
      })));
  pool->Wait();
  future.RequestStop();
  EXPECT_TRUE(Must(future.Get()));
}

TEST(Coroutine, GetDrivesItOnTheOnlyWorkerAndFailsOnItsLoop) {
  const auto pool = Pool(1);
  const auto body = [&]() -> Future<int> {
    int sum = 0;
    for (int i = 0; i < 3; ++i) {
      (co_await Delay(absl::Milliseconds(1))).IgnoreError();
      auto one = pool->Submit([] { return 0; });
      sum += *co_await AddOne(*std::move(one));
    }
    co_return sum;
  };
  EXPECT_EQ(Must(Must(pool->Submit([&] { return body().Get(); })).Get()), 3);

  RunLoop loop;
  ASSERT_OK(loop.Start());
  const auto moves = [&]() -> Future<absl::Status> {
    (co_await ResumeOn(*pool)).IgnoreError();
    (co_await Delay(absl::Milliseconds(10))).IgnoreError();
    co_return co_await ResumeOn(loop);
  };
  Future<absl::Status> future;
  EXPECT_OK(loop.Send([&] {
    future = moves();
    EXPECT_ERROR(future.Get(), kFailedPrecondition, "own loop");
  }));
  EXPECT_OK(future.Get());
}

TEST(Coroutine, AnUncollectedFailureIsLoggedWithItsPlace) {
  const CapturedLog log;
  []() -> Future<absl::Status> { co_return absl::DataLossError("lost"); }();
  EXPECT_TRUE(log.Has("coroutine_test.cc"));
  EXPECT_TRUE(log.Has("lost"));
}

#ifdef ABSL_HAVE_EXCEPTIONS
TEST(Coroutine, AnExceptionComesOutOfCoAwaitAndOutOfGet) {
  const auto pool = Pool(1);
  Future<int> future = AddOne(
      AddOne(Must(pool->Submit([]() -> int { throw std::range_error("x"); }))));
  EXPECT_THROW(future.Get().IgnoreError(), std::range_error);
}
#endif

TEST(Coroutine, AChainOfAMillionNeedsLittleStackAndLeavesNothing) {
  const auto chain = [](bool stops) {
    const int length = Scaled(1'000'000);
    Promise<int> promise;
    Future<int> future = promise.future();
    for (int i = 0; i < length; ++i) future = AddOne(std::move(future));
    stops ? future.RequestStop() : promise.Set(0);
    EXPECT_EQ(future.Get(),
              stops ? absl::StatusOr<int>(absl::CancelledError()) : length);
  };
  const int64_t before = LiveAllocations();
  for (const bool stops : {false, true}) {
    EXPECT_OK(Must(Spawn({.stack_size = 256 << 10}, chain, stops)).Join());
  }
  Pool(1);  // Its end frees the blocks that were kept for later.
  EXPECT_LE(LiveAllocations(), before + 20);
}

}  // namespace
}  // namespace weft::test
