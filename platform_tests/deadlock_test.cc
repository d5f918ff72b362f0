// Cycles among weft's own waits.

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/compat.h"
#include "weft/diagnostics.h"
#include "weft/parallel.h"
#include "weft/run_loop.h"
#include "weft/task_group.h"
#include "weft/test/pools.h"
#include "weft/test/testing.h"
#include "weft/thread_group.h"

namespace weft::test {
namespace {

// Longer than any wait goes unchecked.
void LetWaitsSettle() { absl::SleepFor(absl::Milliseconds(120)); }

// Returns once some thread is in that wait, so that any wait which follows is
// later.
void AwaitWaitIn(const std::string& call) {
  EXPECT_TRUE(Eventually([&] {
    return std::ranges::count(DumpThreads().threads, call,
                              &ThreadReport::wait) > 0;
  }));
}

enum Kind { kJoin, kGet, kSend };

// A thread, a pool's worker or a loop, which calls `body` and can be waited
// for.
class Party {
 public:
  Party(Kind kind, const std::string& name, const std::function<void()>& body)
      : kind_(kind) {
    if (kind == kJoin) {
      thread_ = Must(Spawn({.name = name}, body));
    } else if (kind == kGet) {
      pool_ = Must(
          ThreadPool::Create({.threads = 1, .thread_options = {.name = name}}));
      future_ = Must(pool_->Submit(body));
    } else {
      EXPECT_OK(loop_.Start({.name = name}));
      EXPECT_OK(loop_.Post(body));
    }
  }

  absl::Status Await() {
    if (kind_ == kSend) return loop_.Send([this] { ++sends_run; });
    return kind_ == kJoin ? thread_.Join() : future_.Get();
  }
  int sends_run = 0;

 private:
  const Kind kind_;
  Thread<> thread_;
  std::unique_ptr<ThreadPool> pool_;
  Future<> future_;
  RunLoop loop_;
};

void CheckRing(const std::vector<Kind>& kinds) {
  const size_t size = kinds.size();
  std::vector<std::unique_ptr<Party>> parties;
  std::vector<absl::Status> results(size);
  absl::Notification are_all_made;
  std::atomic<size_t> ended = 0;
  for (size_t i = 0; i < size; ++i) {
    parties.push_back(std::make_unique<Party>(
        kinds[i], absl::StrCat("party-", i, "-"), [&, i] {
          are_all_made.WaitForNotification();
          results[i] = parties[(i + 1) % size]->Await();
          ++ended;
        }));
  }
  are_all_made.Notify();
  ASSERT_TRUE(Eventually([&] { return ended == size; }));
  int failures = 0;
  for (size_t i = 0; i < size; ++i) {
    if (results[i].ok()) continue;
    ++failures;
    for (size_t j = 0; j < size; ++j) {
      EXPECT_ERROR(results[i], kFailedPrecondition,
                   absl::StrCat("party-", j, "-"));
    }
    // The wait that failed has changed nothing.
    Party& awaited = *parties[(i + 1) % size];
    EXPECT_OK(awaited.Await());
    EXPECT_EQ(awaited.sends_run, kinds[(i + 1) % size] == kSend ? 1 : 0);
  }
  EXPECT_EQ(failures, 1);
}

TEST(Deadlock, ExactlyOneWaitFailsInRingsOfTwoThreeAndFifty) {
  for (const Kind first : {kJoin, kGet, kSend}) {
    for (const Kind second : {kJoin, kGet, kSend}) CheckRing({first, second});
  }
  CheckRing({kJoin, kGet, kSend});
  std::vector<Kind> many(50);
  for (size_t i = 0; i < many.size(); ++i)
    many[i] = static_cast<Kind>(i * i % 7 % 3);
  CheckRing(many);
}

TEST(Deadlock, ASendWhoseWorkHasStartedNeverFails) {
  RunLoop ui;
  RunLoop io;
  ASSERT_OK(ui.Start({.name = "ui\nforged"}));
  ASSERT_OK(io.Start({.name = "io"}));
  EXPECT_OK(ui.Send([&] {
    return io.Send([&] {
      EXPECT_ERROR(ui.Send([] { ADD_FAILURE(); }), kFailedPrecondition,
                   R"("ui\nforged")");
    });
  }));
}

TEST(Deadlock, APoolIsInACycleOnlyOnceEveryWorkerIs) {
  const auto pool = Pool(3);
  RunLoop loop;
  ASSERT_OK(loop.RunUntilIdle());
  absl::Notification last_may_send;
  std::atomic<int> started = 0;
  std::atomic<int> failures = 0;
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(pool->Schedule([&] {
      if (++started == 3) {
        AwaitWaitIn("Get");
        LetWaitsSettle();
        last_may_send.Notify();
      }
      if (!loop.Send([] {}).ok()) {
        EXPECT_TRUE(last_may_send.HasBeenNotified());
        ++failures;
      }
    }));
  }
  ASSERT_TRUE(Eventually([&] { return started == 3; }));
  EXPECT_OK(Must(pool->Submit([] {})).Get());
  EXPECT_EQ(failures, 1);
  loop.Stop();
  EXPECT_OK(loop.Run());
  pool->Wait();
}

Future<absl::Status> AwaitLater(ThreadPool& pool) {
  (co_await Delay(absl::Milliseconds(100))).IgnoreError();
  auto work = pool.Submit([] {});
  co_return co_await std::move(work);
}

TEST(Deadlock, IsFoundThroughContinuationsJunctionsAndCoroutines) {
  const auto other = Pool(1);
  const std::function<Future<>(ThreadPool&)> makers[] = {
      [](ThreadPool& pool) {
        return Must(pool.SubmitAfter(absl::ZeroDuration(), [] {}));
      },
      [&](ThreadPool& pool) {
        return Must(other->Submit([] {})).Then(pool, [](const absl::Status&) {
        });
      },
      [&](ThreadPool& pool) {
        return WhenAll(
            Futures(Must(other->Submit([] {})), Must(pool.Submit([] {}))));
      },
      AwaitLater};  // Its cycle closes once both threads are asleep.
  for (const auto& make : makers) {
    const auto pool = Pool(1);
    Future<> future;
    auto thread = Must(Spawn([&] {
      AwaitWaitIn("Join");
      future = make(*pool);
      EXPECT_ERROR(future.Get(), kFailedPrecondition, "deadlock");
    }));
    EXPECT_OK(Must(pool->Submit([&] { return thread.Join(); })).Get());
    EXPECT_OK(future.Get());
  }
}

// In each, `wait` begins last, and so would be chosen if it could fail.
TEST(Deadlock, AnotherWaitFailsInPlaceOfOneThatCannot) {
  using Work = std::function<void()>;
  const auto pool = Pool(1);
  const std::function<void(const Work&, const Work&)> waits[] = {
      [](const Work& work, const Work& pause) {
        const auto thread = Spawn(work);
        pause();
      },
      [](const Work& work, const Work& pause) {
        const compat::jthread thread(work);
        pause();
      },
      [](const Work& work, const Work& pause) {
        ThreadGroup group;
        EXPECT_OK(group.Spawn(work));
        pause();
        EXPECT_OK(group.Join());
      },
      [&](const Work& work, const Work& pause) {
        TaskGroup group(*pool);
        EXPECT_OK(group.Schedule(work));
        pause();
        EXPECT_OK(group.Join());
      },
      [&](const Work& work, const Work& pause) {
        EXPECT_OK(ParallelInvoke(*pool, pause, work));
      },
      [&](const Work& work, const Work& pause) {
        EXPECT_OK(pool->Schedule(work));
        pause();
        pool->Wait();
      },
      [](const Work& work, const Work& pause) {
        const auto own = Pool(3);
        EXPECT_OK(own->Schedule(work));
        pause();
      },
      [](const Work& work, const Work& pause) {
        const auto own = Pool(1, /*max_queued=*/1);
        EXPECT_OK(own->Schedule(work));
        pause();
        for (int i = 0; i < 2; ++i) EXPECT_OK(own->Schedule([] {}));
      },
      [](const Work& work, const Work& pause) {
        const HangWatch watch(absl::ZeroDuration(),
                              [&](const ThreadReport&) { work(); });
        pause();
      },
      [](const Work& work, const Work& pause) {
        RunLoop loop;
        EXPECT_OK(loop.Start());
        EXPECT_OK(loop.Post(work));
        pause();
      }};
  for (const auto& wait : waits) {
    absl::Notification is_stored;
    absl::Notification has_failed;
    Thread<> waiter;
    const Work join = [&] {
      is_stored.WaitForNotification();
      EXPECT_ERROR(waiter.Join(), kFailedPrecondition, "deadlock");
      has_failed.Notify();
    };
    waiter = Must(Spawn(wait, join, [] { AwaitWaitIn("Join"); }));
    is_stored.Notify();
    ASSERT_TRUE(has_failed.WaitForNotificationWithTimeout(absl::Seconds(30)))
        << &wait - waits;
    EXPECT_OK(waiter.Join());
  }
}

TEST(Deadlock, IfNoWaitCanFailItIsLoggedAndThePoolsDestructorReturns) {
  const CapturedLog log;
  RunLoop loop;
  auto pool = Pool(2);
  absl::Notification is_stored;
  auto sent = Must(pool->Submit([&] {
    is_stored.WaitForNotification();
    const absl::Status status = loop.Send([&] { pool = nullptr; });
    loop.Stop();
    return status;
  }));
  is_stored.Notify();
  EXPECT_OK(loop.Run());
  EXPECT_OK(sent.Get());
  EXPECT_TRUE(log.Has("deadlock"));
  EXPECT_TRUE(log.Has("~ThreadPool"));
}

TEST(Deadlock, WaitsThatWillEndAreLeftAlone) {
  const auto pool = Pool(1);
  RunLoop loop;
  ASSERT_OK(loop.RunUntilIdle());
  // The pool's only worker waits for us throughout.
  auto sent = Must(pool->Submit([&] { return loop.Send([] {}); }));
  EXPECT_FALSE(sent.WaitFor(absl::Milliseconds(120)));
  const auto other = Pool(1);
  EXPECT_OK(WhenAny(Futures(Must(pool->Submit([] {})),
                            Must(other->Submit(LetWaitsSettle))))
                .Get());
  TaskGroup group(*pool, {.timeout = absl::Milliseconds(120)});
  EXPECT_OK(group.Schedule([] {}));
  EXPECT_CODE(group.Join(), kDeadlineExceeded);
  EXPECT_OK(
      Must(Spawn([] { return Must(Spawn(LetWaitsSettle)).Join(); })).Join());
  loop.Stop();
  EXPECT_OK(loop.Run());
  EXPECT_OK(sent.Get());
}

TEST(Deadlock, ALoopThatHasStoppedIsNeededByNobody) {
  const auto pool = Pool(1);
  RunLoop loop;
  loop.Stop();
  ASSERT_OK(loop.Run());
  auto thread = Must(Spawn([&] {
    return Must(pool->Submit(LetWaitsSettle))
        .Then(loop, [](const absl::Status&) {})
        .Get();
  }));
  EXPECT_ERROR(thread.Join(), kFailedPrecondition, "it has stopped");
}

TEST(Deadlock, IsFoundInWorkThatALoopsDestructorRuns) {
  auto loop = std::make_unique<RunLoop>();
  Thread<absl::Status> sender;
  ASSERT_OK(loop->Post(
      [&] { EXPECT_ERROR(sender.Join(), kFailedPrecondition, "deadlock"); }));
  sender = Must(Spawn([&own = *loop] { return own.Send([] {}); }));
  AwaitWaitIn("Send");
  loop = nullptr;
  EXPECT_OK(sender.Join());
}

#ifdef ABSL_HAVE_EXCEPTIONS
TEST(Deadlock, TheDropInThrowsAsTheStandardSays) {
  RunLoop loop;
  ASSERT_OK(loop.RunUntilIdle());
  compat::thread thread([&] { EXPECT_OK(loop.Send([] {})); });
  AwaitWaitIn("Send");
  try {
    thread.join();
    ADD_FAILURE();
  } catch (const std::system_error& error) {
    EXPECT_EQ(error.code(), std::errc::resource_deadlock_would_occur);
  }
  EXPECT_OK(loop.RunUntilIdle());
  thread.join();
}
#endif

}  // namespace
}  // namespace weft::test
