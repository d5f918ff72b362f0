#include "weft/executor/idle_workers.h"

#include <cstdint>
#include <mutex>

#include "absl/time/time.h"
#include "weft/thread/event.h"
#include "weft/thread/spin.h"

namespace weft::internal {

bool IdleWorkers::AwaitWork(const Arrivals* stream) {
  const uint64_t counts = counts_ += kSearching;
  // Pairs with AwaitIdle, which counts itself and then reads the counts.
  if (NoneIsBusy(counts) && idle_waiters_ > 0) {
    const std::lock_guard lock(mutex_);
    became_idle_.notify_all();
  }
  // A spinner that finds work wakes another, so few are needed. Two, because
  // one might be sharing the producer's CPU.
  const bool spins = counts % kAsleep <= 2;
  if (spins && stream != nullptr) Linger(*stream);
  const bool has_found = spins && SpinUntil([this] { return work_.HasWork(); });
  if (!has_found && !Sleep()) return false;
  counts_ -= kSearching;
  return true;
}

bool IdleWorkers::AwaitFirstWork() {
  if (!Sleep()) return false;
  counts_ -= kSearching;
  return true;
}

bool IdleWorkers::Sleep() {
  std::unique_lock lock(mutex_);
  counts_ += kAsleep - kSearching;
  if (work_.HasWork()) {
    counts_ -= kAsleep - kSearching;
    return true;
  }
  EndIfIdle();
  Await(woken_, lock, [this] { return wake_ups_ > 0 || has_ended_; });
  if (has_ended_) return false;
  --wake_ups_;
  return true;
}

void IdleWorkers::WakeIfNeeded() {
  if (!NeedsWaking()) return;
  {
    const std::lock_guard lock(mutex_);
    if (!NeedsWaking()) return;
    counts_ -= kAsleep - kSearching;
    ++wake_ups_;
  }
  woken_.notify_one();
}

// A task leaves its queue only with a busy worker, which stays busy until its
// own queue is empty. So the order of these two reads matters.
bool IdleWorkers::IsIdle() const {
  return !work_.HasWork() && NoneIsBusy(counts_);
}

bool IdleWorkers::AwaitIdle(absl::Duration timeout) {
  if (timeout <= absl::ZeroDuration()) return IsIdle();

  // The first test keeps us off the queues' cache lines while they are in use.
  if (SpinUntil([this] { return NoneIsBusy(counts_) && IsIdle(); }))
    return true;

  std::unique_lock lock(mutex_);
  ++idle_waiters_;
  const bool is_idle =
      Await(became_idle_, lock, [this] { return IsIdle(); }, timeout);
  --idle_waiters_;
  return is_idle;
}

void IdleWorkers::Close() {
  const std::lock_guard lock(mutex_);
  is_closing_ = true;
  EndIfIdle();
}

void IdleWorkers::Cancel() {
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  woken_.notify_all();
}

void IdleWorkers::EndIfIdle() {
  if (!is_closing_ || !IsIdle() || !work_.Seal()) return;
  has_ended_ = true;
  woken_.notify_all();
}

}  // namespace weft::internal
