#include "weft/timer/timer.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/annotate.h"
#include "weft/binding/exceptions.h"
#include "weft/seam/process_exit.h"
#include "weft/seam/timer_slack.h"
#include "weft/shared/fork_safe.h"
#include "weft/shared/list.h"
#include "weft/shared/steady_wait.h"
#include "weft/thread.h"
#include "weft/thread/parker.h"
#include "weft/timer/timer_heap.h"

namespace weft::internal {
namespace {

using Clock = Timer::Clock;
using Lock = std::unique_lock<std::mutex>;

// How long a thread with nothing to do waits for more, before it ends.
constexpr std::chrono::milliseconds kLinger(50);
// How long due timers wait for busy threads, before another thread is started.
constexpr std::chrono::milliseconds kStuckAfter(2);

absl::Status NoMemoryError() {
  return absl::ResourceExhaustedError("weft: no memory for a timer");
}

}  // namespace

class TimerService {
 public:
  static TimerService& Get();

  absl::Status Start(Timer& timer, Clock::time_point due, TimerOwner* owner);
  bool Cancel(Timer& timer);
  static void Flush();
  static void CancelAll(TimerOwner& owner);

  // The parent's timers and threads are not the child's.
  void AfterFork() { std::construct_at(this); }

 private:
  static std::mutex& Mutex();

  absl::Status StartThread(Lock& lock, const char* name,
                           void (TimerService::*run)(Lock&));
  void Withdraw(Timer& timer);
  void RunClock(Lock& lock);
  void FireEarliest(Lock& lock);
  Clock::time_point FindCaller(Lock& lock);
  void RunCaller(Lock& lock);
  void FireNextDue(Lock& lock);
  void AwaitClock(Lock& lock, Clock::time_point time);

  TimerHeap<Timer> heap_;
  List<Timer, &Timer::link_in_due_> due_;  // Waiting for their Fire.

  enum class ClockIs { kAbsent, kStarting, kRunning } clock_ = ClockIs::kAbsent;
  Clock::time_point clock_wakes_at_;
  // When the timer that is in FireQuickly was due.
  Clock::time_point firing_ = Clock::time_point::max();
  std::condition_variable clock_needed_;
  std::condition_variable clock_moved_;

  // The "weft-timer" threads, which call Fire.
  int callers_ = 0;
  int idle_callers_ = 0;
  Clock::time_point last_call_at_;
  std::condition_variable caller_needed_;
};

namespace {
struct Timers : TimerService {};
}  // namespace

TimerService& TimerService::Get() { return ForkSafe<Timers>::Get(); }
std::mutex& TimerService::Mutex() { return ForkSafe<Timers>::Get().mutex; }

// Adding and removing ---------------------------------------------------------

absl::Status TimerService::Start(Timer& timer, Clock::time_point due,
                                 TimerOwner* owner) {
  static constexpr TimerOwner::Calls kCalls = {Flush, CancelAll};
  if (owner != nullptr && owner->calls_ == nullptr) owner->calls_ = &kCalls;
  Lock lock(Mutex());
  Await(clock_moved_, lock, [this] { return clock_ != ClockIs::kStarting; });
  if (clock_ == ClockIs::kAbsent) {
    clock_ = ClockIs::kStarting;
    absl::Status status =
        StartThread(lock, "weft-clock", &TimerService::RunClock);
    clock_ = status.ok() ? ClockIs::kRunning : ClockIs::kAbsent;
    clock_moved_.notify_all();
    if (!status.ok()) return status;
  }
  if (owner != nullptr && owner->is_closed()) {
    return absl::FailedPreconditionError(
        "weft: the timer's pool or loop has stopped");
  }
  if (!heap_.Add(timer, due)) return NoMemoryError();
  timer.stage_ = Timer::Stage::kInHeap;
  timer.owner_ = owner;
  if (owner != nullptr) owner->timers_.PushBack(&timer);
  if (due < clock_wakes_at_) {
    clock_wakes_at_ = due;
    lock.unlock();
    clock_needed_.notify_one();
  }
  return absl::OkStatus();
}

bool TimerService::Cancel(Timer& timer) {
  const Lock lock(Mutex());
  if (timer.stage_ == Timer::Stage::kIdle) return false;
  Withdraw(timer);
  return true;
}

void TimerService::Withdraw(Timer& timer) {
  if (timer.stage_ == Timer::Stage::kDue) {
    due_.Remove(&timer);
  } else {
    heap_.Remove(timer);
  }
  timer.stage_ = Timer::Stage::kIdle;
  if (timer.owner_ != nullptr) timer.owner_->timers_.Remove(&timer);
  // Or the clock's thread would stay until a time that nobody cares about.
  if (heap_.empty() && clock_wakes_at_ > Clock::time_point()) {
    const Clock::time_point end = Clock::now() + kLinger;
    if (clock_wakes_at_ <= end) return;
    clock_wakes_at_ = end;
    clock_needed_.notify_one();
  }
}

void TimerService::Flush() {
  if (backend::OtherThreadsWereKilled()) return;
  Lock lock(Mutex());
  Get().AwaitClock(lock, Clock::now());
}

void TimerService::CancelAll(TimerOwner& owner) {
  if (backend::OtherThreadsWereKilled()) return;
  TimerService& service = Get();
  Lock lock(Mutex());
  service.AwaitClock(lock, Clock::now());
  while (Timer* const timer = owner.timers_.front()) {
    service.Withdraw(*timer);
    lock.unlock();
    timer->OnOwnerClosed();
    lock.lock();
  }
}

// Waits until the clock's thread has dealt with all that was due by `time`.
void TimerService::AwaitClock(Lock& lock, Clock::time_point time) {
  Await(clock_moved_, lock, [&] {
    return firing_ > time && (heap_.empty() || heap_.top_due() > time);
  });
}

// The threads -----------------------------------------------------------------

absl::Status TimerService::StartThread(Lock& lock, const char* name,
                                       void (TimerService::*run)(Lock&)) {
  lock.unlock();
  absl::Status status;
  if (Catch([&] {
        status = Annotate(
            "weft: a timer needs a thread",
            SpawnDetached(
                {.name = name, .block_signals = true, .flow_context = false},
                [this, run] {
                  Lock own(Mutex());
                  (this->*run)(own);
                }));
      })) {
    status = absl::Status(absl::StatusCode::kResourceExhausted, "");
  }
  lock.lock();
  return status;
}

void TimerService::RunClock(Lock& lock) {
  backend::RemoveTimerSlack();
  Await(clock_moved_, lock, [this] { return clock_ == ClockIs::kRunning; });
  for (bool has_lingered = false;;) {
    Clock::time_point wake = FindCaller(lock);
    const Clock::time_point now = Clock::now();
    if (!heap_.empty() && heap_.top_due() <= now) {
      FireEarliest(lock);
      has_lingered = false;
      continue;
    }
    clock_moved_.notify_all();  // What was due may have been cancelled instead.
    const bool is_idle = heap_.empty() && due_.empty();
    if (is_idle && has_lingered) break;
    if (is_idle) wake = now + kLinger;
    if (!heap_.empty()) wake = std::min(wake, heap_.top_due());
    clock_wakes_at_ = wake;
    // In slices, since some libraries overflow on a distant time.
    const bool has_timed_out = !WaitUntil(
        clock_needed_, lock, std::min(wake, now + std::chrono::hours(24)));
    has_lingered = is_idle && has_timed_out;
    clock_wakes_at_ = {};  // While we are awake, nobody need wake us.
  }
  clock_ = ClockIs::kAbsent;
}

void TimerService::FireEarliest(Lock& lock) {
  Timer& timer = heap_.top();
  firing_ = heap_.top_due();
  Withdraw(timer);
  lock.unlock();
  const bool is_done = timer.FireQuickly();
  lock.lock();
  firing_ = Clock::time_point::max();
  clock_moved_.notify_all();
  if (is_done) return;
  timer.stage_ = Timer::Stage::kDue;
  if (timer.owner_ != nullptr) timer.owner_->timers_.PushBack(&timer);
  timer.is_urgent() ? due_.PushFront(&timer) : due_.PushBack(&timer);
  caller_needed_.notify_one();
}

// Sees to it that due timers have a thread. Returns when to look again.
Clock::time_point TimerService::FindCaller(Lock& lock) {
  if (due_.empty()) return Clock::time_point::max();
  const Clock::time_point now = Clock::now();
  if (callers_ == 0 ||
      (idle_callers_ == 0 && now - last_call_at_ >= kStuckAfter)) {
    ++callers_;
    ++idle_callers_;
    if (!StartThread(lock, "weft-timer", &TimerService::RunCaller).ok()) {
      --idle_callers_;
      // Other timers may be late for it, which is better than never.
      if (--callers_ == 0 && !due_.empty()) FireNextDue(lock);
    }
  }
  return now + kStuckAfter;
}

void TimerService::RunCaller(Lock& lock) {
  const ForkWitness witness;
  while (Await(
      caller_needed_, lock, [this] { return !due_.empty(); },
      absl::FromChrono(kLinger))) {
    --idle_callers_;
    last_call_at_ = Clock::now();
    FireNextDue(lock);
    if (witness.is_inherited()) return;
    ++idle_callers_;
  }
  --idle_callers_;
  --callers_;
}

void TimerService::FireNextDue(Lock& lock) {
  Timer& timer = *due_.front();
  Withdraw(timer);
  lock.unlock();
  timer.Fire();
  lock.lock();
}

// Timer -----------------------------------------------------------------------

Clock::time_point Timer::After(absl::Duration delay, Clock::time_point from) {
  // Abseil's conversion saturates, and rounds down.
  const std::chrono::nanoseconds wait =
      absl::ToChronoNanoseconds(std::max(delay, absl::ZeroDuration()));
  if (wait >= Clock::time_point::max() - from) return Clock::time_point::max();
  return from + std::chrono::ceil<Clock::duration>(wait);
}

absl::Status Timer::Start(Clock::time_point due, TimerOwner* owner) {
  return TimerService::Get().Start(*this, due, owner);
}

bool Timer::Cancel() {
  return !backend::OtherThreadsWereKilled() &&
         TimerService::Get().Cancel(*this);
}

}  // namespace weft::internal
