#include "weft/task_group/task_members.h"

#include <cstdint>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/countdown.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/group/group_core.h"
#include "weft/seam/cancellation.h"
#include "weft/task_group/group_task.h"
#include "weft/thread/parker.h"
#include "weft/thread/spin.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {
namespace {

// Calls `f` on each of `group`'s tasks that the caller is inside.
template <typename F>
void ForEachAround(const TaskMembers& group, const Worker* worker, F f) {
  for (; worker != nullptr; worker = worker->blocked()) {
    for (Task* task = worker->running(); task; task = task->interrupted) {
      FutureTask* const future = task->future();
      if (future != nullptr && future->group() == &group) {
        f(static_cast<GroupTask&>(*future));
      }
    }
  }
}

}  // namespace

bool GroupTask::AdmitSlowly() {
  if (!group_->stop_->stop_requested()) return true;
  group_->has_dropped_ = true;
  Fail(NotRunError());
  return false;
}

void GroupTask::Retire() {
  group_ != nullptr && !is_inherited() ? group_->Finish(*this) : Complete();
}

StopState* GroupTask::stop_parent() {
  return group_ != nullptr ? group_->stop_.get() : nullptr;
}

TaskMembers::TaskMembers(const Executor& pool, StopState* creator,
                         GroupLimit::Ptr limit)
    : GroupCore(std::move(limit)),
      pool_(&pool),
      stop_(NewStopState({.work = creator, .other = limit_.get()})) {}

TaskMembers::~TaskMembers() {
  // The last task may still be holding the lock.
  if ((state_ & kHasBeenAwaited) != 0) std::unique_lock(mutex_).unlock();
  for (GroupTask* task = stack_; task != nullptr;) {
    std::exchange(task, task->added_before_)->Abandon();
  }
  if (!first_.ok()) first_.Log("a TaskGroup");
}

StopPtr TaskMembers::ShareStop() {
  const std::lock_guard lock(mutex_);
  return stop_->Share();
}

// Adding and finishing --------------------------------------------------------

absl::Status TaskMembers::Add(GroupTask& task,
                              absl::FunctionRef<absl::Status(StopState&)> queue) {
  // We count too, since the task may end and have the group destroyed.
  if ((state_.fetch_add(2 * kOne + kOneListed) & kIsResetting) != 0) {
    std::unique_lock(mutex_).unlock();
  }
  task.group_ = this;
  bool is_queued = false;
  const absl::Cleanup leave = [&] {
    if (!is_queued) {
      SweepIfWorthwhile();
      state_ -= kOne;
    }
    CountDown(/*has_pushed=*/true);
  };
  absl::Status status = NotRunError();
  if (stop_->stop_requested()) {
    delete &task;
  } else {
    status = queue(*stop_);
  }
  is_queued = status.ok();
  if (is_queued) Push(task, task);
  if (!absl::IsCancelled(status)) return status;
  has_dropped_ = true;
  Record({.status = std::move(status)});
  return absl::OkStatus();
}

void TaskMembers::Push(GroupTask& newest, GroupTask& oldest) {
  oldest.added_before_ = stack_;
  while (!stack_.compare_exchange_weak(oldest.added_before_, &newest)) {
  }
}

void TaskMembers::Finish(GroupTask& task) {
  Collect(task);
  task.Complete();
  CountDown(SweepIfWorthwhile());
}

// Frees the tasks that have ended, once they are most of the stack.
bool TaskMembers::SweepIfWorthwhile() {
  constexpr uint64_t kSlack = 64;
  uint64_t state = state_;
  if (Listed(state) < 2 * Count(state) + kSlack ||
      !state_.compare_exchange_strong(
          state, state - (Listed(state) - Count(state)) * kOneListed)) {
    return false;
  }
  GroupTask* newest = nullptr;
  GroupTask* oldest = nullptr;
  for (GroupTask* next = stack_.exchange(nullptr); next != nullptr;) {
    GroupTask* const task = std::exchange(next, next->added_before_);
    if (task->is_done()) {
      task->Abandon();
    } else {
      (oldest != nullptr ? oldest->added_before_ : newest) = task;
      oldest = task;
    }
  }
  if (newest != nullptr) Push(*newest, *oldest);
  return newest != nullptr;
}

// The group may be destroyed as soon as the count is down.
void TaskMembers::CountDown(bool has_pushed) {
  const auto must_wake = [has_pushed](uint64_t state) {
    return ((state & kHasBeenAwaited) != 0 && Count(state) == 1) ||
           ((state & kWantsTasks) != 0 && has_pushed);
  };
  for (uint64_t state = state_; !must_wake(state);) {
    if (state_.compare_exchange_weak(state, state - kOne)) return;
  }
  const std::lock_guard lock(mutex_);
  state_ -= kOne;
  changed_.notify_all();
}

// Waiting ---------------------------------------------------------------------

Worker* TaskMembers::CallerAsWorker() const {
  Worker* const worker = Worker::Current();
  return worker != nullptr && &worker->scheduler() == pool_ ? worker : nullptr;
}

bool TaskMembers::HasCaller() const {
  bool is_inside = false;
  ForEachAround(*this, CallerAsWorker(), [&](GroupTask&) { is_inside = true; });
  return is_inside;
}

// Without a worker, it only drops them.
void TaskMembers::RunOrDropAll(Worker* worker) {
  for (GroupTask* next = stack_.exchange(nullptr); next != nullptr;) {
    GroupTask& task = *std::exchange(next, next->added_before_);
    const OwnedTask owned(&task);
    Failure failure = {.status = NotRunError()};
    if (worker != nullptr) {
      failure.exception =
          Catch([&] { failure.status = worker->RunIfQueued(task); });
    }
    if (is_inherited()) return;
    if (!failure.ok() && task.TryDequeue()) {
      has_dropped_ = true;
      task.DestroyCall();
      task.context = {};
      task.Fail(std::move(failure));
      Finish(task);
    }
  }
}

// We count ourselves, so that the round cannot end meanwhile.
void TaskMembers::DropIfStopped() {
  uint64_t state = state_;
  do {
    if (Count(state) == 0) return;
  } while (!state_.compare_exchange_weak(state, state + kOne));
  if (ShareStop()->stop_requested()) RunOrDropAll(/*worker=*/nullptr);
  CountDown(/*has_pushed=*/false);
}

bool TaskMembers::Drain(absl::Duration timeout) {
  const bool is_untimed = timeout == absl::InfiniteDuration();
  Worker* const worker = is_untimed ? CallerAsWorker() : nullptr;
  if (worker != nullptr) {
    Task* const running = worker->running();
    if (running != nullptr && running->future() != nullptr &&
        running->future()->group() == this) {
      return true;
    }
    while (stack_ != nullptr && !is_inherited()) RunOrDropAll(worker);
  }
  return is_empty() || is_inherited() || HasCaller() || Sleep(worker, timeout);
}

bool TaskMembers::Sleep(Worker* worker, absl::Duration timeout) {
  const Countdown countdown(timeout);
  StopPtr stop;
  const auto has_tasks_to_take = [&] {
    return stack_ != nullptr && (worker != nullptr || stop->stop_requested());
  };
  const auto can_go_on = [&] { return is_empty() || has_tasks_to_take(); };
  FinishPutOffCompletions();
  while (!is_empty() && !is_inherited()) {
    stop = ShareStop();  // Another waiter may have begun the next round.
    if (has_tasks_to_take()) {
      stop->stop_requested() ? DropIfStopped() : RunOrDropAll(worker);
      continue;
    }
    if (countdown.left() <= absl::ZeroDuration()) return false;
    if (SpinUntil(can_go_on)) continue;

    const WakeOnStop waker(stop->stop_requested() ? nullptr : stop.get(), [this] {
      const std::lock_guard lock(mutex_);
      changed_.notify_all();
    });
    const bool is_listening = waker.is_listening();
    const bool wants_tasks = worker != nullptr || !is_listening;
    std::unique_lock lock(mutex_);
    if (wants_tasks) ++sleepers_wanting_tasks_;
    state_ |= kHasBeenAwaited | (wants_tasks ? kWantsTasks : 0);
    Await(
        changed_, lock,
        [&] { return can_go_on() || (is_listening && stop->stop_requested()); },
        countdown.left());
    if (wants_tasks && --sleepers_wanting_tasks_ == 0) state_ &= ~kWantsTasks;
  }
  return true;
}

Failure TaskMembers::Reset() {
  StopPtr old;
  const std::lock_guard lock(mutex_);
  if (stop_->stop_requested()) {
    // Unless someone has begun the next round already.
    if (Count(state_.fetch_or(kIsResetting)) == 0) {
      Catch([&] { old = std::exchange(stop_, NewStopState(stop_->parents())); });
      has_dropped_ = false;
    }
    state_ &= ~kIsResetting;
  }
  return std::exchange(first_, {});
}

void TaskMembers::StopAndDrain() {
  if (is_empty()) return;
  const bool was_stopped = ShareStop()->stop_requested();
  RequestStop();
  ForEachAround(*this, CallerAsWorker(), [this](GroupTask& task) {
    task.stop.RequestStop();
    task.group_ = nullptr;
    state_ -= kOne;
  });
  Sleep(/*worker=*/nullptr, absl::InfiniteDuration());
  if (has_dropped_ && !was_stopped) {
    const backend::NoCancellation no_cancellation;
    ABSL_LOG(ERROR) << "weft: a TaskGroup was destroyed before all of its tasks "
                       "had started, and dropped them; call Join to run them";
  }
}

}  // namespace weft::internal
