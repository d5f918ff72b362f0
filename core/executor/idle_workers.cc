#include "weft/executor/idle_workers.h"

#include <cstdint>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/base/countdown.h"
#include "weft/thread/spin.h"

namespace weft::internal {

bool IdleWorkers::AwaitWork(const Arrivals* stream) {
  const uint64_t counts = counts_ += kSearching;
  // Pairs with AwaitIdle, which counts itself and then reads the counts.
  if (NoneIsBusy(counts) && idle_waiters_ > 0) {
    const absl::MutexLock lock(&mutex_);
    became_idle_.SignalAll();
  }
  // Spinners call for help, so few are needed. One alone might be sharing the
  // producer's CPU.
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
  const backend::NoCancellation no_cancellation;
  const absl::MutexLock lock(&mutex_);
  counts_ += kAsleep - kSearching;
  if (work_.HasWork()) {
    counts_ -= kAsleep - kSearching;
    return true;
  }
  EndIfIdle();
  while (wake_ups_ == 0 && !has_ended_) woken_.Wait(&mutex_);
  if (has_ended_) return false;
  --wake_ups_;
  return true;
}

void IdleWorkers::WakeIfNeeded() {
  if (!NeedsWaking()) return;
  {
    const absl::MutexLock lock(&mutex_);
    if (!NeedsWaking()) return;
    counts_ -= kAsleep - kSearching;
    ++wake_ups_;
  }
  woken_.Signal();
}

// A task leaves its queue only with a busy worker, which stays busy until its
// own queue is empty. So the order of these two reads matters.
bool IdleWorkers::IsIdle() const {
  return !work_.HasWork() && NoneIsBusy(counts_);
}

bool IdleWorkers::AwaitIdle(absl::Duration timeout) {
  if (timeout <= absl::ZeroDuration()) return IsIdle();
  const Countdown countdown(timeout);
  // The first test keeps us off the queues' cache lines while they are in use.
  if (SpinUntil([this] { return NoneIsBusy(counts_) && IsIdle(); }))
    return true;

  const backend::NoCancellation no_cancellation;
  const absl::MutexLock lock(&mutex_);
  ++idle_waiters_;
  bool is_idle = IsIdle();
  while (!is_idle && countdown.left() > absl::ZeroDuration()) {
    became_idle_.WaitWithTimeout(&mutex_, countdown.left());
    is_idle = IsIdle();
  }
  --idle_waiters_;
  return is_idle;
}

void IdleWorkers::Close() {
  const absl::MutexLock lock(&mutex_);
  is_closing_ = true;
  EndIfIdle();
}

void IdleWorkers::Cancel() {
  const absl::MutexLock lock(&mutex_);
  has_ended_ = true;
  woken_.SignalAll();
}

void IdleWorkers::EndIfIdle() {
  if (!is_closing_ || !IsIdle() || !work_.Seal()) return;
  has_ended_ = true;
  woken_.SignalAll();
}

}  // namespace weft::internal
