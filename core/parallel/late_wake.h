// A thread that is no worker takes a CPU while it runs parts. Waking the worker
// that would have had that CPU only holds up the others, unless their parts
// block. So that one is woken late.

#ifndef WEFT_CORE_PARALLEL_LATE_WAKE_H_
#define WEFT_CORE_PARALLEL_LATE_WAKE_H_

#include <atomic>
#include <memory>

#include "absl/time/time.h"
#include "weft/binding/exceptions.h"
#include "weft/executor/scheduler.h"
#include "weft/timer/timer.h"

namespace weft::internal {

class LateWake final : private Timer {
 public:
  // Has `pool.WakeForQueued()` called soon. `owner` keeps this object alive.
  void Request(Scheduler& pool, std::shared_ptr<const void> owner) {
    if (is_pending_.exchange(true)) return;
    pool_ = pool.weak_from_this();
    owner_ = std::move(owner);
    bool has_started = false;
    Catch([&] { has_started = Start(After(absl::Milliseconds(1))).ok(); });
    if (!has_started) FireQuickly();
  }

 private:
  bool FireQuickly() override {
    const std::shared_ptr<const void> owner = std::move(owner_);
    const std::shared_ptr<Executor> pool = pool_.lock();
    is_pending_ = false;  // First, so that we see what a later Request was for.
    if (pool != nullptr) static_cast<Scheduler&>(*pool).WakeForQueued();
    return true;
  }
  void Fire() override {}

  std::atomic<bool> is_pending_ = false;
  std::weak_ptr<Executor> pool_;
  std::shared_ptr<const void> owner_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_PARALLEL_LATE_WAKE_H_
