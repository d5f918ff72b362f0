#include "weft/executor/executor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>

#include "absl/time/time.h"
#include "weft/executor/block_cache.h"
#include "weft/seam/process_exit.h"
#include "weft/thread/spin.h"

namespace weft::internal {
namespace {

// How long an executor must be idle before it frees what a burst of tasks took.
constexpr absl::Duration kFreeMemoryAfter = absl::Milliseconds(100);
// How long to wait for a producer that the OS has paused in the middle of Push.
constexpr absl::Duration kNap = absl::Microseconds(200);

// Spinning on more than half of the CPUs would slow those that have work.
size_t MaxSpinners(size_t workers) {
  if (workers == 1) return 1;
  const size_t cpus = std::thread::hardware_concurrency();
  return (std::min(workers, cpus) + 1) / 2;
}

}  // namespace

Executor::Executor(size_t workers, bool are_asleep)
    : sleepers_(workers), max_spinners_(MaxSpinners(workers)) {
  if (!are_asleep) return;
  counts_ = workers * kSearching;
  for (Sleeper& sleeper : sleepers_) MarkAsleep(sleeper);
}

Executor::~Executor() { TrimBlockCache(); }

void Executor::MarkAsleep(Sleeper& sleeper) {
  asleep_.PushBack(&sleeper);
  sleeper.is_asleep = true;
  counts_ += kAsleep - kSearching;
}

void Executor::MarkSearching(Sleeper& sleeper) {
  asleep_.Remove(&sleeper);
  counts_ -= kAsleep - kSearching;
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

void Executor::AwaitWork(size_t worker) {
  const uint64_t counts = counts_ += kSearching;
  if (CountBusy(counts) == 0) OnNoneBusy();
  const bool has_found = counts % kAsleep <= max_spinners_ && SpinUntil([this] {
                           return queue_.IsReady() || HasOtherWork();
                         });
  if (!has_found) Sleep(sleepers_[worker]);
  counts_ -= kSearching;
}

void Executor::AwaitFirstWork(size_t worker) {
  Sleeper& sleeper = sleepers_[worker];
  while (sleeper.is_asleep) sleeper.parker.Park();
  counts_ -= kSearching;
}

void Executor::Sleep(Sleeper& sleeper) {
  std::unique_lock lock(mutex_);
  MarkAsleep(sleeper);
  const bool is_last = counts_ / kAsleep == sleepers_.size();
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

void Executor::FreeMemoryIfIdleForLong(Sleeper& sleeper) {
  if (!queue_.has_spare_blocks() && !BlockCacheIsWorthTrimming()) return;
  while (sleeper.is_asleep && sleeper.parker.Park(kFreeMemoryAfter)) {
  }
  {
    // No worker can wake and look at the queue while we hold this.
    const std::lock_guard lock(mutex_);
    if (counts_ / kAsleep != sleepers_.size()) return;
    queue_.FreeSpareBlocks();
  }
  TrimBlockCache();
}

}  // namespace weft::internal
