// Something to be done at a given time, by a clock that nobody can set.
//
// One thread, "weft-clock", sleeps until the earliest timer in the process is
// due. It runs no user code, so nothing can make it late. A timer that needs to
// run some goes to a "weft-timer" thread, and another of those starts whenever
// they are all stuck. These threads exist only while there are timers.

#ifndef WEFT_CORE_TIMER_TIMER_H_
#define WEFT_CORE_TIMER_TIMER_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/shared/list.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

class TimerOwner;

// After a successful Start, exactly one of these happens: Cancel returns true,
// FireQuickly returns true, Fire is called, or OnOwnerClosed is. The timer must
// live until then, and can then be started again.
class Timer {
 public:
  using Clock = std::chrono::steady_clock;

  // `from + delay`, rounded up, for a delay of any size or sign.
  static Clock::time_point After(absl::Duration delay,
                                 Clock::time_point from = Clock::now());

  // Gives kFailedPrecondition if `owner` is closed, and kResourceExhausted if
  // there is no memory or no thread.
  absl::Status Start(Clock::time_point due, TimerOwner* owner = nullptr);
  // Returns false if it is not pending.
  bool Cancel();

  size_t heap_index = 0;  // For TimerHeap.

 protected:
  ~Timer() = default;

 private:
  friend class TimerOwner;
  friend class TimerService;

  enum class Stage : uint8_t { kIdle, kInHeap, kDue };

  // On the clock's thread, so it must neither block nor run user code. Returns
  // false to have Fire called.
  virtual bool FireQuickly() { return false; }
  virtual void Fire() = 0;
  // Its Fire is short, and goes ahead of those that are not.
  virtual bool is_urgent() const { return true; }
  virtual void OnOwnerClosed() {}

  // Guarded by the service's lock.
  Stage stage_ = Stage::kIdle;
  TimerOwner* owner_ = nullptr;
  Link<Timer> link_in_owner_;
  Link<Timer> link_in_due_;
};

// The timers of one pool or loop. One that never has any links none of this.
class TimerOwner {
 public:
  // Returns once every timer that is due by now has been through FireQuickly.
  void Flush() {
    if (calls_ != nullptr) calls_.load()->flush();
  }

  // Refuses later timers, and takes away the pending ones.
  void Close() {
    closed_.RequestStop();
    if (calls_ != nullptr) calls_.load()->cancel_all(*this);
  }
  bool is_closed() const { return closed_.stop_requested(); }
  // For work that must stop when that happens.
  StopSlot& closed() { return closed_; }

 private:
  friend class Timer;
  friend class TimerService;

  struct Calls {
    void (*flush)();
    void (*cancel_all)(TimerOwner&);
  };

  // Start sets this and then reads `closed_`; Close does the opposite.
  std::atomic<const Calls*> calls_ = nullptr;
  StopSlot closed_;
  List<Timer, &Timer::link_in_owner_> timers_;  // Under the service's lock.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_TIMER_TIMER_H_
