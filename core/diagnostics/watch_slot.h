// One HangWatch, where the watchdog can see it.

#ifndef WEFT_CORE_DIAGNOSTICS_WATCH_SLOT_H_
#define WEFT_CORE_DIAGNOSTICS_WATCH_SLOT_H_

#include <atomic>
#include <chrono>
#include <source_location>

#include "absl/time/time.h"
#include "weft/context/context_map.h"
#include "weft/diagnostics.h"
#include "weft/thread/activity.h"
#include "weft/thread/thread_state.h"
#include "weft/timer/timer.h"

namespace weft::internal {

// It is not in the HangWatch, whose memory may go at any time. Its Timer only
// gives `on_hang` a thread, so that a slow one delays no other.
class alignas(64) WatchSlot final : private Timer {
 public:
  using Timer::Clock;

  explicit WatchSlot(ThreadState& thread) : thread_(thread) {}

  // For the watch.
  bool is_free() const { return due_.load() == kFree; }
  // Returns when it is due.
  Clock::time_point Begin(absl::Duration limit, HangWatch::OnHang&& on_hang,
                          std::source_location where);
  void End();

  // For the watchdog.

  // When it is due, or never if it is not pending.
  Clock::time_point due() const {
    const Clock::time_point time = due_;
    return time > kFiring ? time : Clock::time_point::max();
  }
  // The limit of a watch that has begun since the last call, or else the
  // longest.
  Clock::duration TakeRecentLimit() {
    return recent_limit_.exchange(Clock::duration::max());
  }
  // If it returns true, RaiseAlarm must follow.
  bool Claim(Clock::time_point due) {
    return due_.compare_exchange_strong(due, kFiring);
  }
  void RaiseAlarm();
  // In the child of a fork.
  void ForgetAlarm();

 private:
  // These stand in place of a time.
  static constexpr Clock::time_point kFree = Clock::time_point::min();
  static constexpr Clock::time_point kSpent = kFree + Clock::duration(1);
  static constexpr Clock::time_point kFiring = kFree + Clock::duration(2);

  void Fire() override;
  void Report();
  void Free();

  ThreadState& thread_;
  std::atomic<Clock::time_point> due_ = kFree;
  std::atomic<Clock::duration> recent_limit_ = Clock::duration::max();
  absl::Duration limit_;
  HangWatch::OnHang on_hang_;
  std::source_location where_;
  // Set if it began in a coroutine, whose thread may be doing other work by the
  // time.
  TaskName coroutine_;
  ContextMap coroutines_context_;
  // `on_hang` may itself end the scope, as by resuming a coroutine.
  std::atomic<const ThreadState*> firing_on_ = nullptr;
  bool has_ended_in_alarm_ = false;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_DIAGNOSTICS_WATCH_SLOT_H_
