#include "weft/executor/executor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>

#include "absl/time/time.h"
#include "weft/executor/block_cache.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/activity.h"
#include "weft/thread/spin.h"

namespace weft::internal {
namespace {

// How long an executor must be idle before it frees what a burst of tasks took.
constexpr absl::Duration kFreeMemoryAfter = absl::Milliseconds(100);
// How long to wait for a producer that the OS has paused in the middle of Push.
constexpr absl::Duration kNap = absl::Microseconds(200);

// How long a worker stands by before it looks whether it is needed.
constexpr absl::Duration kStandBy = absl::Milliseconds(1);

}  // namespace

Executor::Executor(size_t workers, bool are_asleep)
    : sleepers_(workers),
      cpus_(workers > 1 ? std::max(std::thread::hardware_concurrency(), 1U)
                        : 1) {
  if (!are_asleep) return;
  counts_ = workers * kSearching;
  for (Sleeper& sleeper : sleepers_) MarkAsleep(sleeper);
}

Executor::~Executor() {
  if (!backend::OtherThreadsWereKilled()) {
    Unregister();
    DelayFork().unlock();  // See TryDequeue.
  }
  TrimBlockCache();
}

void Executor::MarkAsleep(Sleeper& sleeper, bool stands_by) {
  asleep_.PushBack(&sleeper);
  sleeper.is_asleep = true;
  sleeper.counted_as = stands_by ? kAsleep + kStandsBy : kAsleep;
  counts_ += sleeper.counted_as - kSearching;
}

void Executor::MarkSearching(Sleeper& sleeper) {
  asleep_.Remove(&sleeper);
  counts_ -= sleeper.counted_as - kSearching;
  sleeper.is_asleep = false;
}

void Executor::Wake(size_t searchers) {
  if (backend::OtherThreadsWereKilled()) return;
  // Those that we wake may stop searching at once, so the loop needs a bound.
  for (size_t woken = 0; woken < searchers; ++woken) {
    std::unique_lock lock(mutex_);
    if (!NeedsWaking(searchers)) return;
    Sleeper& sleeper = *asleep_.back();
    MarkSearching(sleeper);
    lock.unlock();
    sleeper.parker.Unpark();
  }
}

void Executor::WakeAll() {
  const std::lock_guard lock(mutex_);
  while (Sleeper* const sleeper = asleep_.back()) {
    MarkSearching(*sleeper);
    sleeper->parker.Unpark();
  }
}

void Executor::AwaitWork(size_t worker) {
  const WaitNote note({.call = "idle"});
  const uint64_t counts = counts_ += kSearching;
  if (CountBusy(counts) == 0) OnNoneBusy();
  // Spinning on more than half of the CPUs would slow those that have work. We
  // allow one more, since a spinner may be sharing the producer's CPU.
  const bool has_found =
      Searching(counts) <= cpus_ / 2 + 1 &&
      SpinUntil([this] { return queue_.IsReady() || HasOtherWork(); });
  if (!has_found) Sleep(sleepers_[worker]);
  while (CountBusy() >= cpus_ && IsRunningShortTasks(cpus_))
    StandBy(sleepers_[worker]);
  counts_ -= kSearching;
}

void Executor::AwaitFirstWork(size_t worker) {
  const WaitNote note({.call = "idle"});
  Sleeper& sleeper = sleepers_[worker];
  while (sleeper.is_asleep) sleeper.parker.Park();
  counts_ -= kSearching;
}

void Executor::Sleep(Sleeper& sleeper) {
  std::unique_lock lock(mutex_);
  MarkAsleep(sleeper);
  const bool is_last = Asleep(counts_) == sleepers_.size();
  lock.unlock();

  if (queue_.head() == queue_.tail() && !HasOtherWork()) {
    if (is_last) FreeMemoryIfIdleForLong(sleeper);
    while (sleeper.is_asleep) sleeper.parker.Park();
    return;
  }
  lock.lock();
  if (sleeper.is_asleep) MarkSearching(sleeper);
  lock.unlock();
  // The producer of the first task has looked for sleepers already, but has yet
  // to fill its slot. It will not wake us, so we look again soon.
  if (queue_.head() != queue_.tail() && !queue_.IsReady() && !HasOtherWork()) {
    sleeper.parker.Park(kNap);
  }
}

// If another is standing by already, that one will look for work in our place.
void Executor::StandBy(Sleeper& sleeper) {
  std::unique_lock lock(mutex_);
  const bool is_first = counts_ < kStandsBy;
  MarkAsleep(sleeper, /*stands_by=*/is_first);
  lock.unlock();
  const absl::Duration timeout = is_first ? kStandBy : absl::InfiniteDuration();
  while (sleeper.is_asleep && sleeper.parker.Park(timeout)) {
  }
  lock.lock();
  if (sleeper.is_asleep) MarkSearching(sleeper);
}

void Executor::FreeMemoryIfIdleForLong(Sleeper& sleeper) {
  if (!queue_.has_spare_blocks() && !BlockCacheIsWorthTrimming()) return;
  while (sleeper.is_asleep && sleeper.parker.Park(kFreeMemoryAfter)) {
  }
  {
    // No worker can wake and look at the queue while we hold this.
    const std::lock_guard lock(mutex_);
    if (Asleep(counts_) != sleepers_.size()) return;
    queue_.FreeSpareBlocks();
  }
  TrimBlockCache();
}

}  // namespace weft::internal
