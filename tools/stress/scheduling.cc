#include "tools/stress/scheduling.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/context.h"
#include "weft/test/allocations.h"
#include "weft/thread_pool.h"

namespace weft::stress {
namespace {

constexpr absl::Duration kRound = absl::Milliseconds(400);
constexpr absl::Duration kJobSlice = absl::Milliseconds(1);
constexpr int kChainSteps = 2000;

// Time is counted in the slices that the jobs finish, so that a slow or a busy
// machine stretches the waits and their measure alike. The jobs never end, and
// there are always some queued, so a starved task would see them all go by.
class Round {
 public:
  explicit Round(uint64_t seed) : random_(seed) {}

  absl::Status Run() {
    const int64_t blocks_before = test::LiveAllocations();
    for (int job = 0; job < jobs_; ++job) Watch([this] { Job(); });
    // Each holds a worker to the end, and the pool has one more for each.
    Watch([this] { Parent(); });
    Watch([this, seed = random_()] { Window(seed); });
    Watch([this] { Accept(); });
    Watch([this] { Chain(); });
    int64_t most_blocks = 0;
    for (const absl::Time end = absl::Now() + kRound; absl::Now() < end;) {
      const ContextBinding bound = request_.Bind(1);
      absl::Notification has_run;
      Watch([&] { has_run.Notify(); });
      has_run.WaitForNotification();
      most_blocks =
          std::max(most_blocks, test::LiveAllocations() - blocks_before);
    }
    is_over_ = true;
    pool_->Wait();

    // A task has each job ahead of it once, and its own worker may be one of
    // the last to get a CPU.
    if (longest_wait_ > 30 * jobs_) {
      return absl::InternalError(absl::StrFormat(
          "with %d workers, a task waited while %d jobs did %d slices",
          workers_, jobs_, longest_wait_.load()));
    }
    // Each worker has a cache of free blocks, too.
    if (most_blocks > 5 * kChainSteps + 500 * workers_) {
      return absl::InternalError(absl::StrFormat(
          "with %d workers, %d blocks were live", workers_, most_blocks));
    }
    return absl::OkStatus();
  }

 private:
  template <typename F>
  void Watch(F task) {
    const auto queued_at = std::make_shared<std::atomic<int64_t>>(INT64_MAX);
    ABSL_CHECK_OK(pool_->Schedule([this, task, queued_at] {
      const int64_t wait = slices_ - *queued_at;
      int64_t longest = longest_wait_;
      while (wait > longest &&
             !longest_wait_.compare_exchange_weak(longest, wait)) {
      }
      task();
    }));
    *queued_at = slices_.load();
  }

  void Job() {
    absl::SleepFor(kJobSlice);
    ++slices_;
    if (!is_over_) Watch([this] { Job(); });
  }

  // Never returns to the scheduler, and never runs its children itself.
  void Parent() {
    while (!is_over_) {
      absl::Notification has_run;
      Watch([&] { has_run.Notify(); });
      has_run.WaitForNotification();
    }
  }

  void Window(uint64_t seed) {
    std::minstd_rand random(seed);
    std::array<Future<>, 32> window;
    for (int step = 0; !is_over_; ++step) {
      Future<>& future = window[random() % window.size()];
      if (future.valid()) ABSL_CHECK_OK(future.Get());
      future = *pool_->Submit([] {});
      if (step % 1000 == 0)
        absl::SleepFor(kJobSlice);  // Leaves the jobs a CPU.
    }
  }

  // Leaves work behind faster than that can be done.
  void Accept() {
    if (is_over_) return;
    ABSL_CHECK_OK(pool_->Schedule(absl::SleepFor, absl::Microseconds(10)));
    ABSL_CHECK_OK(pool_->Schedule([this] { Accept(); }));
  }

  void Chain() {
    Future<int> last = *pool_->Submit([] { return 0; });
    for (int i = 0; i < kChainSteps; ++i) {
      last =
          *pool_->Submit([](Future<int> before) { return *before.Get() + 1; },
                         std::move(last));
    }
    ABSL_CHECK_EQ(*last.Get(), kChainSteps);
  }

  std::mt19937_64 random_;
  const int workers_ = 3 + (random_() % 2 == 0 ? 1 : 4 << random_() % 5);
  const int jobs_ = 2 * workers_;
  const ContextLocal<int> request_;
  std::atomic<bool> is_over_ = false;
  std::atomic<int64_t> slices_ = 0;
  std::atomic<int64_t> longest_wait_ = 0;
  const std::unique_ptr<ThreadPool> pool_ = *ThreadPool::Create(
      {.threads = workers_, .thread_options = {.stack_size = 256 << 10}});
};

}  // namespace

absl::Status StressScheduler(uint64_t seed) { return Round(seed).Run(); }

}  // namespace weft::stress
