#include "tools/stress/composing.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <stop_token>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "tools/stress/ledger.h"
#include "weft/context.h"
#include "weft/future.h"
#include "weft/parallel.h"
#include "weft/run_loop.h"
#include "weft/stop.h"
#include "weft/stop/absl_mutex.h"
#include "weft/task_group.h"
#include "weft/thread_group.h"
#include "weft/thread_pool.h"

namespace weft::stress {
namespace {

using Random = std::minstd_rand;

constinit const ContextLocal<const void*> tree_id;

absl::Duration Moment(Random& random) {
  return absl::Microseconds(random() % 200);
}

Future<> OrFailed(absl::StatusOr<Future<>> future) {
  if (future.ok()) return *std::move(future);
  Promise<> promise;
  promise.Set(future.status());
  return promise.future();
}

// NOLINTBEGIN(misc-no-recursion)
class Tree {
 public:
  Tree(ThreadPool& pool, RunLoop& loop) : pool_(pool), loop_(loop) {}
  ~Tree() { ABSL_CHECK_EQ(live_, 0) << "captures outlived their Future"; }

  Future<> Grow(uint32_t seed, int depth) {
    Random random(seed);
    random.discard(2);
    const auto child = [&] { return Grow(random(), depth - 1); };
    const auto then = [body = Body(random())](const absl::Status&) {
      return body();
    };
    switch (random() % (depth == 0 ? 4 : 13)) {
      case 0:
        return OrFailed(pool_.Submit(Body(random())));
      case 1:
        return OrFailed(pool_.SubmitAfter(Moment(random), Body(random())));
      case 2:
        return OrFailed(loop_.PostAfter(Moment(random), Body(random())));
      case 3:
        return OrFailed(random() % 2 == 0
                            ? pool_.SubmitEvery(absl::Microseconds(30), Ticks())
                            : loop_.PostEvery(absl::Microseconds(30), Ticks()));
      case 4:
        return child().Then(pool_, then);
      case 5:
        return child().Then(loop_, then);
      case 6:
      case 7: {
        std::vector<Future<>> inputs(1 + random() % 3);
        for (Future<>& input : inputs) input = child();
        return random() % 2 == 0 ? WhenAll(std::move(inputs))
                                 : WhenAny(std::move(inputs));
      }
      case 8:
        return Awaiting(random(), depth - 1, Capture());
      case 9: {
        auto outer = pool_.Submit([this, capture = Capture(), next = random(),
                                   depth] { return Grow(next, depth - 1); });
        return outer.ok() ? Unwrap(*std::move(outer))
                          : OrFailed(outer.status());
      }
      case 10:
        return OrFailed(
            pool_.Submit(&Tree::Grouped, this, random(), depth - 1));
      case 11:
        return OrFailed(pool_.Submit(&Tree::Nested, this, random(), depth - 1));
      default: {
        Promise<> promise;
        Future<> future = promise.future();
        // It may be dropped, which breaks the promise.
        pool_
            .SubmitAfter(Moment(random),
                         [owned = std::move(promise)]() mutable {
                           if (!owned.stop_token().stop_requested())
                             owned.Set();
                         })
            .IgnoreError();
        return future;
      }
    }
  }

 private:
  struct Counted {
    explicit Counted(std::atomic<int>& count) : live(count) { ++live; }
    ~Counted() { --live; }
    std::atomic<int>& live;
    std::atomic<int> runs = 0;
  };
  std::shared_ptr<Counted> Capture() {
    return std::make_shared<Counted>(live_);
  }

  // Work that returns, fails, sleeps or waits on a mutex.
  struct Work {
    absl::Status operator()() const {
      ABSL_CHECK_EQ(++capture->runs, 1);
      ABSL_CHECK(*tree_id.Get() == tree);
      ++Account::bodies_run;
      if (choice % 16 == 0) return absl::NotFoundError("on purpose");
      if (choice % 16 == 1) return SleepFor(absl::Microseconds(choice % 100));
      if (choice % 16 == 3) return tree->Forked(choice, /*depth=*/2);
      if (choice % 64 == 2) {
        absl::Mutex mutex;
        ThreadGroup waiters({.timeout = absl::Microseconds(choice % 200)});
        ABSL_CHECK_OK(waiters.Spawn([&mutex] {
          const bool never = false;
          const absl::MutexLock lock(internal::Lockable(mutex));
          return Await(mutex, absl::Condition(&never));
        }));
        {
          const absl::MutexLock lock(internal::Lockable(mutex));
        }
        ABSL_CHECK(absl::IsDeadlineExceeded(waiters.Join()));
      }
      return absl::OkStatus();
    }

    const Tree* tree;
    std::shared_ptr<Counted> capture;
    uint32_t choice;
  };
  Work Body(uint32_t choice) { return {this, Capture(), choice}; }

  struct Ticker {
    absl::Status operator()() const {
      return ++capture->runs < 3 ? absl::OkStatus() : absl::CancelledError();
    }
    std::shared_ptr<Counted> capture;
  };
  Ticker Ticks() { return {Capture()}; }

  Future<absl::Status> Awaiting(uint32_t seed, int depth,
                                std::shared_ptr<Counted> /*capture*/) {
    Random random(seed);
    static constinit const ContextLocal<uint32_t> own;
    const auto bound = own.Bind(seed);
    absl::Status status;
    for (int step = 0; step < 3; ++step) {
      std::optional<ScopedStopToken> scope;
      if (random() % 8 == 0) scope.emplace(CurrentStopToken());
      const uint32_t choice = random() % 4;
      if (choice == 0) status = co_await ResumeOn(pool_);
      if (choice == 1) status = co_await ResumeOn(loop_);
      if (choice == 2) status = co_await Delay(Moment(random));
      if (choice == 3) status = co_await Grow(random(), depth);
      ABSL_CHECK_EQ(*own.Get(), seed);
    }
    co_return status;
  }

  absl::Status Grouped(uint32_t seed, int depth) {
    Random random(seed);
    GroupOptions options;
    if (random() % 3 == 0) options.timeout = Moment(random);
    if (random() % 3 == 0) options.stop = CurrentStopToken();
    TaskGroup group(pool_, options);
    for (int i = 0; i < 3; ++i) group.Schedule(Body(random())).IgnoreError();
    if (depth > 0 && !group.stop_requested()) {
      group.Schedule(&Tree::Grouped, this, random(), depth - 1).IgnoreError();
    }
    if (random() % 8 == 0) group.RequestStop();
    return random() % 8 == 0 ? absl::OkStatus() : group.Join();
  }

  // Nested loops, some of whose items are slow or fail.
  absl::Status Forked(uint32_t seed, int depth) const {
    constexpr int64_t kItems = 6;
    std::array<int, kItems> runs = {};
    const auto item = [&](int64_t i) -> absl::StatusOr<int64_t> {
      ++runs[i];
      ABSL_CHECK(*tree_id.Get() == this);
      Random random(seed + i);
      random.discard(2);
      absl::Status status;
      if (random() % 200 == 0) status = absl::NotFoundError("on purpose");
      if (random() % 16 == 0) status.Update(SleepFor(Moment(random)));
      if (depth > 0 && random() % 2 == 0) {
        status.Update(ParallelInvoke(
            pool_, [&, next = random()] { return Forked(next, depth - 1); },
            [&] { return ParallelFor(pool_, 0, 100, [](int64_t) {}); }));
      }
      if (!status.ok()) return status;
      return i;
    };
    const absl::StatusOr<int64_t> sum =
        ParallelReduce(pool_, 0, kItems, 0, item, std::plus());
    for (const int count : runs)
      ABSL_CHECK(count == 1 || (count == 0 && !sum.ok()));
    ABSL_CHECK_EQ(sum.value_or(15), 15);
    return sum.status();
  }

  // A worker that waits, so only for work that needs no other worker.
  absl::Status Nested(uint32_t seed, int depth) {
    Random random(seed);
    Future<> future =
        OrFailed(pool_.SubmitAfter(Moment(random), Body(random())));
    for (int i = 0; i < depth; ++i) {
      future = std::move(future).Then(
          pool_,
          [body = Body(random())](const absl::Status&) { return body(); });
    }
    return future.Get();
  }

  ThreadPool& pool_;
  RunLoop& loop_;
  std::atomic<int> live_ = 0;
};
// NOLINTEND(misc-no-recursion)

void GrowTrees(ThreadPool& pool, RunLoop& loop, uint32_t seed) {
  Random random(seed);
  for (int i = 0; i < 60; ++i) {
    Tree tree(pool, loop);
    const auto bound = tree_id.Bind(&tree);
    Future<> future = tree.Grow(random(), 4);
    Thread<> stopper;
    if (random() % 2 == 0) {
      future.WaitFor(Moment(random));
      future.RequestStop();
    } else if (random() % 4 == 0) {
      stopper = *Spawn([&future] { future.RequestStop(); });  // Races Get.
    }
    future.Get().IgnoreError();
  }
}

}  // namespace

void StressComposing(uint64_t seed) {
  std::mt19937 random(seed);
  const std::unique_ptr<ThreadPool> pool =
      *ThreadPool::Create({.threads = 1 << random() % 4});
  RunLoop loop;
  ABSL_CHECK_OK(loop.Start());
  ThreadGroup growers;
  for (int i = 0; i < 3; ++i) {
    ABSL_CHECK_OK(
        growers.Spawn([&, next = random()] { GrowTrees(*pool, loop, next); }));
  }
  growers.WaitFor(absl::Microseconds(random() % 20'000));
  if (random() % 4 == 0) pool->RequestStop();
  if (random() % 4 == 0) loop.Stop();
  ABSL_CHECK_OK(growers.Join());
}

}  // namespace weft::stress
