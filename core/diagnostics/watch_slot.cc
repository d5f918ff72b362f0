#include "weft/diagnostics/watch_slot.h"

#include <atomic>
#include <mutex>
#include <source_location>
#include <utility>

#include "absl/log/absl_log.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/context/labels.h"
#include "weft/context/thread_context.h"
#include "weft/diagnostics.h"
#include "weft/diagnostics/describe.h"
#include "weft/seam/coarse_clock.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/activity.h"
#include "weft/thread/parker.h"
#include "weft/thread/thread_state.h"
#include "weft/thread/untimed_wait.h"
#include "weft/timer/timer.h"

namespace weft::internal {
namespace {

// Where watches wait for their alarms.
struct Alarms {};

}  // namespace

WatchSlot::Clock::time_point WatchSlot::Begin(absl::Duration limit,
                                              HangWatch::OnHang&& on_hang,
                                              std::source_location where) {
  limit_ = limit;
  if (on_hang != nullptr) on_hang_ = std::move(on_hang);
  where_ = where;
  coroutine_ = {};
  if (thread_.work != nullptr && thread_.work->can_suspend()) {
    coroutine_ = thread_.activity.task.get();
    coroutines_context_ = ThreadContext::Current().values();
  }
  const Clock::time_point now = backend::NowOrSoon();
  const Clock::time_point due = After(limit, now);
  recent_limit_.store(due - now, std::memory_order_relaxed);  // Only a hint.
  due_ = due;
  return due;
}

void WatchSlot::End() {
  Clock::time_point due = due_;
  if (due == kFiring || !due_.compare_exchange_strong(due, kSpent)) {
    if (backend::OtherThreadsWereKilled()) return;
    const ThreadState* const caller = ThreadState::Current();
    if (caller != nullptr && caller == firing_on_) {
      has_ended_in_alarm_ = true;
      return;
    }
    const auto sleep = [this](absl::Duration timeout) {
      auto& alarms = ForkSafe<Alarms>::Get();
      std::unique_lock lock(alarms.mutex);
      return Await(
          alarms.changed, lock, [this] { return due_.load() == kSpent; },
          timeout);
    };
    Block({.call = "~HangWatch"}, absl::InfiniteDuration(), sleep, {this},
          [](Resource) { return true; });
  }
  Free();
}

void WatchSlot::Free() {
  if (on_hang_ != nullptr) on_hang_ = nullptr;
  coroutines_context_ = nullptr;
  // Release: a coroutine may have taken the watch to another thread than the
  // next user.
  due_.store(kFree, std::memory_order_release);
}

void WatchSlot::RaiseAlarm() {
  bool has_started = false;
  Catch([&] { has_started = Start(Clock::now()).ok(); });
  if (!has_started) Fire();
}

void WatchSlot::Report() {
  ThreadReport report = DescribeThread(thread_);
  if (coroutine_.identity != nullptr &&
      coroutine_.identity != thread_.activity.task.get().identity) {
    report.task = coroutine_.where;
    report.wait = "co_await";
    report.awaited_thread = 0;
    report.awaited_task.reset();
    report.context.clear();
    ForEachLabel(coroutines_context_.get(), [&report](const Label& label) {
      report.context.emplace(label.name, label.text);
    });
  }
  if (on_hang_ != nullptr) return on_hang_(report);
  ABSL_LOG(ERROR) << "weft: the scope watched at " << where_.file_name() << ":"
                  << where_.line() << " has lasted over " << limit_ << ", on "
                  << absl::StripSuffix(report.ToString(), "\n");
}

// As the thread's task, this slot is something that it holds in a WaitGraph.
void WatchSlot::Fire() {
  ThreadState& caller = ThreadState::CurrentOrDie();
  firing_on_ = &caller;
  const TaskName outer = caller.activity.task.Exchange({this, where_});
  Failure{.exception = Catch([this] { Report(); })}.Log(
      "a HangWatch's on_hang");
  caller.activity.task.set(outer);
  firing_on_ = nullptr;
  if (std::exchange(has_ended_in_alarm_, false)) return Free();
  auto& alarms = ForkSafe<Alarms>::Get();
  const std::lock_guard lock(alarms.mutex);
  due_ = kSpent;
  alarms.changed.notify_all();
}

void WatchSlot::ForgetAlarm() {
  if (due_.load() == kFiring) due_ = kSpent;
}

}  // namespace weft::internal
