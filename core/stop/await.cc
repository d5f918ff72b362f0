// absl::Mutex looks at its waiters' conditions only when it is unlocked. So a
// stop has to lock and unlock it, and must not wait to do so.

#include <atomic>
#include <stop_token>

#include "absl/base/thread_annotations.h"
#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "weft/stop.h"
#include "weft/stop/absl_mutex.h"
#include "weft/stop/current_stop.h"
#include "weft/thread/activity.h"
#include "weft/thread/stop_state.h"
#include "weft/timer/timer.h"

namespace weft {
namespace {

class Waiter final : public internal::StopListener, private internal::Timer {
 public:
  Waiter(absl::Mutex& mutex, const absl::Condition& condition)
      : mutex_(mutex), condition_(condition) {}

  void Wait(internal::StopState& stop) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (!stop.Listen(*this)) return;
    mutex_.Await(absl::Condition(this, &Waiter::MayGoOn));
    stop.Unlisten(*this);
    if (has_timer_ && !Cancel()) mutex_.Await(absl::Condition(&has_fired_));
  }

 private:
  bool MayGoOn() const { return is_stopped_ || condition_.Eval(); }

  void OnStop() override ABSL_NO_THREAD_SAFETY_ANALYSIS {
    is_stopped_ = true;
    if (internal::TryLockAndUnlock(mutex_)) return;
    // Its holder may have looked at our condition already, so a thread that can
    // afford to wait takes the mutex next.
    const absl::Status status = Start(Clock::now());
    has_timer_ = status.ok();
    ABSL_LOG_IF(ERROR, !has_timer_)
        << "weft: Await may not see its stop until the mutex is next unlocked: "
        << status;
  }

  void Fire() override {
    const absl::MutexLock lock(internal::Lockable(mutex_));
    has_fired_ = true;
  }

  absl::Mutex& mutex_;
  const absl::Condition& condition_;
  std::atomic<bool> is_stopped_ = false;
  bool has_timer_ = false;
  bool has_fired_ = false;
};

absl::Status AwaitOrStop(internal::StopState& stop, absl::Mutex& mutex,
                         const absl::Condition& condition) {
  const internal::WaitNote note({.call = "Await"});
  Waiter(mutex, condition).Wait(stop);
  return condition.Eval() ? absl::OkStatus() : internal::StoppedError("Await");
}

}  // namespace

absl::Status Await(absl::Mutex& mutex, const absl::Condition& condition) {
  if (condition.Eval()) return absl::OkStatus();
  return AwaitOrStop(internal::CurrentStop(), mutex, condition);
}

absl::Status Await(const std::stop_token& token, absl::Mutex& mutex,
                   const absl::Condition& condition) {
  if (condition.Eval()) return absl::OkStatus();
  return AwaitOrStop(*internal::StopOf(token), mutex, condition);
}

}  // namespace weft
