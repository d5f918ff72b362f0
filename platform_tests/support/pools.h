// What the tests of futures, timers, coroutines and groups share.

#ifndef WEFT_PLATFORM_TESTS_SUPPORT_POOLS_H_
#define WEFT_PLATFORM_TESTS_SUPPORT_POOLS_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "weft/stop.h"
#include "weft/synchronization_context.h"
#include "weft/test/testing.h"
#include "weft/thread_pool.h"

namespace weft::test {

inline std::unique_ptr<ThreadPool> Pool(int threads, size_t max_queued = 0) {
  return Must(
      ThreadPool::Create({.threads = threads, .max_queued = max_queued}));
}

inline absl::Status SleepUntilStopped() { return SleepFor(absl::Hours(1)); }

template <typename R, typename... Rest>
std::vector<Future<R>> Futures(Future<R> first, Rest... rest) {
  std::vector<Future<R>> futures;
  futures.push_back(std::move(first));
  (futures.push_back(std::move(rest)), ...);
  return futures;
}

// Keeps every worker of a pool busy for as long as it lasts.
class Occupied {
 public:
  explicit Occupied(ThreadPool& pool) {
    for (int i = 0; i < pool.size(); ++i) {
      const auto has_started = std::make_shared<absl::Notification>();
      EXPECT_OK(pool.Schedule([has_started, may_end = may_end_] {
        has_started->Notify();
        may_end->WaitForNotification();
      }));
      has_started->WaitForNotification();
    }
  }
  Occupied(const Occupied&) = delete;
  ~Occupied() { may_end_->Notify(); }

 private:
  std::shared_ptr<absl::Notification> may_end_ =
      std::make_shared<absl::Notification>();
};

// A user's own context, which the test runs by hand on one thread.
class ManualContext : public SynchronizationContext {
 public:
  absl::Status Post(absl::AnyInvocable<void() &&> work) override {
    if (answer.ok()) posted.push_back(std::move(work));
    return answer;
  }
  void RunAll() {
    SynchronizationContext* const previous = SetCurrent(this);
    for (auto& work : std::exchange(posted, {})) std::move(work)();
    SetCurrent(previous);
  }

  absl::Status answer;
  std::vector<absl::AnyInvocable<void() &&>> posted;
};

// Counts how often its work runs and its captures are destroyed.
struct Tally {
  auto Work() {
    return [this, capture = WhenDestroyed([this] { ++ends; })] { ++runs; };
  }
  // For work whose result was `status`.
  void Check(const absl::Status& status) const {
    EXPECT_TRUE(status.ok() || absl::IsCancelled(status)) << status;
    EXPECT_EQ(runs, status.ok() ? 1 : 0);
    EXPECT_EQ(ends, 1);
  }

  std::atomic<int> runs = 0;
  std::atomic<int> ends = 0;
};

// Takes a time that varies with `round`, to move the sides of a race.
inline void Dawdle(int round) {
  std::atomic<int> count = 0;
  while (++count < round * 37 % 3000) {
  }
}

}  // namespace weft::test

#endif  // WEFT_PLATFORM_TESTS_SUPPORT_POOLS_H_
