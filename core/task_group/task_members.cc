#include "weft/task_group/task_members.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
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
#include "weft/task_group/lane.h"
#include "weft/thread/parker.h"
#include "weft/thread/spin.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/untimed_wait.h"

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

TaskMembers::TaskMembers(const Executor& pool, size_t workers,
                         StopState* creator, GroupLimit::Ptr limit)
    : GroupCore(std::move(limit)),
      pool_(&pool),
      workers_(workers),
      stop_(NewStopState({.work = creator, .other = limit_.get()})) {}

TaskMembers::~TaskMembers() {
  // The last task may still be holding the lock.
  if ((main_.state & kHasBeenAwaited) != 0) std::unique_lock(mutex_).unlock();
  delete[] worker_lanes_.load();
  if (!first_.ok()) first_.Log(WhoFailed("a TaskGroup"));
}

StopPtr TaskMembers::ShareStop() {
  const std::lock_guard lock(mutex_);
  return stop_->Share();
}

// Adding and finishing --------------------------------------------------------

Lane& TaskMembers::LaneForCaller() {
  const Worker* const worker = Worker::Current();
  if (!IsRunningOurs(worker)) return main_;
  WorkerLane* lanes = worker_lanes_;
  if (lanes == nullptr) {
    auto* const made = new (std::nothrow) WorkerLane[workers_];
    if (made == nullptr) return main_;
    if (worker_lanes_.compare_exchange_strong(lanes, made)) {
      lanes = made;
    } else {
      delete[] made;
    }
  }
  return lanes[worker->state().index];
}

absl::Status TaskMembers::Add(
    GroupTask& task, absl::FunctionRef<absl::Status(StopState&)> queue) {
  Lane& lane = LaneForCaller();
  // A caller that is not one of our tasks counts itself too, since the new task
  // may end and have the group destroyed.
  const bool is_main = &lane == &main_;
  const uint64_t before =
      lane.state.fetch_add((is_main ? 2 * kOne : kOne) + Lane::kOneListed);
  if (!is_main && Lane::Count(before) == 0) main_.state += kOne;
  if ((before & kIsResetting) != 0) std::unique_lock(mutex_).unlock();
  task.group_ = this;
  task.lane_ = &lane;

  bool is_queued = false;
  const absl::Cleanup leave = [&] {
    if (!is_queued) Leave(lane, lane.SweepIfWorthwhile());
    if (is_main) {
      CountDown(/*has_pushed=*/true);
    } else if ((main_.state & kWantsTasks) != 0) {
      WakeAll();
    }
  };
  absl::Status status = NotRunError();
  if (stop_->stop_requested()) {
    delete &task;
  } else {
    status = queue(*stop_);
  }
  is_queued = status.ok();
  if (is_queued) lane.Push(task, task);
  if (!absl::IsCancelled(status)) return status;
  has_dropped_ = true;
  Record({.status = std::move(status)});
  return absl::OkStatus();
}

void TaskMembers::Finish(GroupTask& task) {
  if (!task.has_succeeded() || limit_ != nullptr) Collect(task);
  Lane& lane = *task.lane_;
  task.Complete();
  Leave(lane, lane.SweepIfWorthwhile());
}

// After either of these two, the group may have been destroyed.
void TaskMembers::Leave(Lane& lane, bool has_pushed) {
  if (&lane == &main_) return CountDown(has_pushed);
  if (has_pushed && (main_.state & kWantsTasks) != 0) WakeAll();
  if (Lane::Count(lane.state.fetch_sub(kOne)) == 1) CountDown(false);
}

void TaskMembers::CountDown(bool has_pushed) {
  const auto must_wake = [has_pushed](uint64_t state) {
    return ((state & kHasBeenAwaited) != 0 && Lane::Count(state) == 1) ||
           ((state & kWantsTasks) != 0 && has_pushed);
  };
  for (uint64_t state = main_.state; !must_wake(state);) {
    if (main_.state.compare_exchange_weak(state, state - kOne)) return;
  }
  const std::lock_guard lock(mutex_);
  main_.state -= kOne;
  changed_.notify_all();
}

void TaskMembers::WakeAll() {
  const std::lock_guard lock(mutex_);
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

bool TaskMembers::IsRunningOurs(const Worker* worker) const {
  Task* const task = worker != nullptr ? worker->running() : nullptr;
  return task != nullptr && !task->is_plain && task->future()->group() == this;
}

bool TaskMembers::HasListedTasks() const {
  const auto has_any = [](const Lane& lane) { return lane.stack != nullptr; };
  return has_any(main_) || std::ranges::any_of(worker_lanes(), has_any);
}

GroupTask* TaskMembers::TakeFromAnyLane() {
  GroupTask* tasks = main_.TakeAll();
  for (Lane& lane : worker_lanes()) {
    if (tasks == nullptr) tasks = lane.TakeAll();
  }
  return tasks;
}

// Without a worker, it only drops them.
void TaskMembers::RunOrDropAll(Worker* worker) {
  for (GroupTask* next = nullptr;;) {
    // Depth first: what the last task added comes before the rest.
    if (worker != nullptr && !worker_lanes().empty()) {
      next = worker_lanes()[worker->state().index].TakeAll(next);
    }
    if (next == nullptr) next = TakeFromAnyLane();
    if (next == nullptr) return;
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
  uint64_t state = main_.state;
  do {
    if (Lane::Count(state) == 0) return;
  } while (!main_.state.compare_exchange_weak(state, state + kOne));
  if (stop_requested()) RunOrDropAll(/*worker=*/nullptr);
  CountDown(/*has_pushed=*/false);
}

bool TaskMembers::Drain(absl::Duration timeout) {
  const bool is_untimed = timeout == absl::InfiniteDuration();
  Worker* const worker = is_untimed ? CallerAsWorker() : nullptr;
  if (worker != nullptr) {
    if (IsRunningOurs(worker)) return true;
    RunOrDropAll(worker);
  }
  return is_empty() || is_inherited() || HasCaller() || Sleep(worker, timeout);
}

bool TaskMembers::Sleep(Worker* worker, absl::Duration timeout) {
  const Countdown countdown(timeout);
  StopPtr stop;
  const auto has_tasks_to_take = [&] {
    return (worker != nullptr || stop->stop_requested()) && HasListedTasks();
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

    const WakeOnStop waker(stop->stop_requested() ? nullptr : stop.get(),
                           [this] { WakeAll(); });
    const bool is_listening = waker.is_listening();
    const bool wants_tasks = worker != nullptr || !is_listening;
    const auto sleep = [&](absl::Duration left) {
      std::unique_lock lock(mutex_);
      if (wants_tasks) ++sleepers_wanting_tasks_;
      main_.state |= kHasBeenAwaited | (wants_tasks ? kWantsTasks : 0);
      const bool is_over = Await(
          changed_, lock,
          [&] {
            return can_go_on() || (is_listening && stop->stop_requested());
          },
          left);
      if (wants_tasks && --sleepers_wanting_tasks_ == 0)
        main_.state &= ~kWantsTasks;
      return is_over;
    };
    // A task that is queued needs a worker, unless we run it or it will be
    // dropped.
    const auto still_needs = [&](Resource resource) {
      return resource == this || (!wants_tasks && limit_ == nullptr &&
                                  !is_empty() && !stop->stop_requested());
    };
    Block({.call = "TaskGroup::Join"}, countdown.left(), sleep, {this, pool_},
          still_needs);
  }
  return true;
}

Failure TaskMembers::Reset() {
  StopPtr old;
  const std::lock_guard lock(mutex_);
  if (stop_->stop_requested()) {
    // Unless someone has begun the next round already.
    if (Lane::Count(main_.state.fetch_or(kIsResetting)) == 0) {
      Catch(
          [&] { old = std::exchange(stop_, NewStopState(stop_->parents())); });
      has_dropped_ = false;
    }
    main_.state &= ~kIsResetting;
  }
  return std::exchange(first_, {});
}

void TaskMembers::StopAndDrain() {
  if (is_empty()) return;
  const bool was_stopped = stop_requested();
  RequestStop();
  ForEachAround(*this, CallerAsWorker(), [this](GroupTask& task) {
    task.stop.RequestStop();
    task.group_ = nullptr;
    Leave(*task.lane_, /*has_pushed=*/false);
  });
  Sleep(/*worker=*/nullptr, absl::InfiniteDuration());
  if (has_dropped_ && !was_stopped) {
    const backend::NoCancellation no_cancellation;
    ABSL_LOG(ERROR)
        << "weft: a TaskGroup was destroyed before all of its tasks "
           "had started, and dropped them; call Join to run them";
  }
}

}  // namespace weft::internal
