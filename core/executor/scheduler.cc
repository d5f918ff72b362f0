#include "weft/executor/scheduler.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/base/countdown.h"
#include "weft/context/context_map.h"
#include "weft/executor/deadline.h"
#include "weft/executor/shared_queue.h"
#include "weft/executor/task.h"
#include "weft/executor/turns.h"
#include "weft/executor/worker.h"
#include "weft/executor/worker_queue.h"
#include "weft/seam/coarse_clock.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/untimed_wait.h"

namespace weft::internal {
namespace {

using Outcome = SharedQueue::Outcome;

ABSL_ATTRIBUTE_NOINLINE absl::Status ToStatus(Outcome outcome) {
  switch (outcome) {
    case Outcome::kAdded:
      return absl::OkStatus();
    case Outcome::kFull:
      return absl::ResourceExhaustedError(
          "weft: the pool's queue was still full at the deadline");
    case Outcome::kNoMemory:
      return absl::ResourceExhaustedError("weft: no memory to queue a task");
    default:
      return absl::FailedPreconditionError("weft: the pool has been stopped");
  }
}

}  // namespace

Scheduler::Scheduler(size_t workers, size_t max_queued, std::string name,
                     std::source_location where)
    : Executor(workers, /*are_asleep=*/true),
      max_queued_(max_queued != 0 ? max_queued : SIZE_MAX),
      name_(std::move(name)),
      where_(where),
      listed_(workers) {
  for (size_t i = 0; i < workers; ++i) states_.emplace_back(listed_, i, *stop_);
}

std::optional<ExecutorFacts> Scheduler::Describe() const {
  if (has_ended_) return std::nullopt;
  ExecutorFacts facts = {.name = name_,
                         .created_at = where_,
                         .size = states_.size(),
                         .running = CountBusy(),
                         .queued = queued()};
  for (const WorkerState& worker : states_) facts.done += worker.done.get();
  return facts;
}

// Adding ----------------------------------------------------------------------

absl::Status Scheduler::RefuseNested() const {
  return ToStatus(is_stopped_ ? Outcome::kClosed : Outcome::kNoMemory);
}

absl::Status Scheduler::AddFromOutside(Task& task, const Deadline& deadline) {
  const Outcome outcome = PushWithinLimit(task);
  if (outcome == Outcome::kAdded) return absl::OkStatus();
  if (outcome == Outcome::kFull) return AwaitRoomAndPush(task, deadline);
  return ToStatus(outcome);
}

WorkerState* Scheduler::CallersState() const {
  const Worker* const worker = Worker::Current();
  return worker != nullptr && &worker->scheduler() == this ? &worker->state()
                                                           : nullptr;
}

absl::Status Scheduler::AddReady(Task& task) {
  if (is_inherited()) {
    return absl::FailedPreconditionError(
        "weft: fork left the pool's workers in the parent process");
  }
  if (WorkerState* const worker = CallersState())
    return AddNested(task, *worker);
  return ToStatus(is_stopped_ ? Outcome::kClosed : Push(task));
}

bool Scheduler::TryAddQuietly(Task& task) {
  WorkerState* const worker = CallersState();
  if (worker == nullptr || !HasOneCpuLeft() || !worker->queue.MakeRoom())
    return false;
  worker->queue.Push(task);
  return true;
}

bool Scheduler::Remove(FutureTask& task) {
  if (WorkerState* const worker = CallersState())
    return TryRemove(task, *worker);
  if (!RemoveUnderLock(task)) return false;
  OfferRoom();
  // The workers may have seen the task as they fell idle.
  if (CountBusy() == 0) OnNoneBusy();
  return true;
}

inline Outcome Scheduler::PushWithinLimit(Task& task) {
  if (is_stopped_) return Outcome::kClosed;
  if (!is_bounded()) return Push(task);
  return Push(task, max_queued_ - CountNested(max_queued_));
}

absl::Status Scheduler::AwaitRoomAndPush(Task& task, const Deadline& deadline) {
  const std::shared_ptr<Executor> self = shared_from_this();
  const Countdown countdown(deadline.timeout);
  const auto is_cancelled = [stop = deadline.stop] {
    return stop != nullptr && stop->stop_requested();
  };
  const WakeOnStop waker(deadline.stop, [this] { room_.WakeAll(); });
  Outcome outcome = Outcome::kFull;
  while (outcome == Outcome::kFull && !is_cancelled()) {
    absl::Duration left = countdown.left();
    if (deadline.time != absl::InfiniteFuture()) {
      // In slices, in case someone sets the clock.
      left = std::min(deadline.time - absl::Now(), absl::Seconds(10));
    }
    if (left <= absl::ZeroDuration()) break;
    const auto can_go_on = [&] {
      return HasRoom() || is_stopped_ || is_cancelled();
    };
    Block(
        {.call = "a full queue"}, left,
        [&](absl::Duration timeout) {
          return room_.WaitFor(can_go_on, timeout);
        },
        {static_cast<Executor*>(this)}, [&](Resource) { return !can_go_on(); });
    outcome = PushWithinLimit(task);
  }
  OfferRoom();  // We may have been woken for room that is still there.
  if (outcome == Outcome::kFull && is_cancelled()) return NotRunError();
  return ToStatus(outcome);
}

// Both stop counting at `enough`.
size_t Scheduler::CountNested(size_t enough) const {
  size_t count = 0;
  listed_.AnyFrom(0, [&](size_t worker) {
    count += states_[worker].queue.size();
    return count >= enough;
  });
  return std::min(count, enough);
}

size_t Scheduler::CountQueued(size_t enough) const {
  const size_t outside = shared_queue().size();
  return outside >= enough ? enough : outside + CountNested(enough - outside);
}

// Taking ----------------------------------------------------------------------

Task* Scheduler::TryNext(WorkerState& worker, const ContextNode* context) {
  if (const uint32_t tick = backend::CoarseTick(); worker.pacer.IsDue(tick)) {
    LookAtClock(worker, tick);
  }
  Task* task = nullptr;
  // The usual case. TakeInTurn would do the same.
  if (worker.turns.current() == Turn::kNewest &&
      worker.queue.back() > worker.floor) {
    task = worker.queue.PopNewest(context);
  }
  if (task == nullptr) task = TakeInTurn(worker, context);
  if (task == nullptr) return nullptr;
  worker.generation = task->generation;
  OfferRoom();
  return task;
}

void Scheduler::LookAtClock(WorkerState& worker, uint32_t tick) {
  const Clock::time_point now = Clock::now();
  worker.pacer.NoteRead(now, tick);
  worker.seen_at.store(now, std::memory_order_relaxed);
  if (worker.pacer.tasks_are_short() &&
      now - short_tasks_at_.load() > Turns::kSlice)
    short_tasks_at_ = now;
  if (!worker.turns.IsOver(now)) return;
  if (worker.turns.current() == Turn::kNewest) {
    NextTurn(worker, now);
  } else if (worker.has_taken_in_turn) {
    worker.turn_end = INT64_MIN;  // TakeInTurn then finds it has no task left.
  }
}

// A queue that gives nothing may only have had a task of another context. So
// with a `context`, that ends the search and not the turn.
Task* Scheduler::TakeInTurn(WorkerState& worker, const ContextNode* context) {
  WorkerQueue& own = worker.queue;
  for (;;) {
    Task* task = nullptr;
    bool has_tried = false;
    bool is_recursing = false;
    switch (worker.turns.current()) {
      case Turn::kNewest:
        if (own.empty()) {
          task = shared_queue().Pop(context);
          return task != nullptr || context != nullptr ? task : Steal(worker);
        }
        has_tried = own.back() > worker.floor;
        if (has_tried) task = own.PopNewest(context);
        break;
      case Turn::kOutside:
        has_tried = shared_queue().head() < worker.turn_end;
        if (has_tried) task = shared_queue().Pop(context);
        break;
      case Turn::kNeighbour:
        has_tried = !worker.HasBranched() && worker.neighbour != nullptr &&
                    worker.neighbour->front() < worker.turn_end;
        if (has_tried) task = worker.neighbour->PopOldest(context);
        break;
      case Turn::kOldest:
        is_recursing = worker.HasBranched();  // Its children get the next turn.
        if (is_recursing) worker.floor = worker.back_before;
        has_tried = !is_recursing &&
                    own.front() < std::min(worker.turn_end, own.back());
        if (has_tried) task = own.PopOldest(context);
        break;
    }
    worker.back_before = own.back();
    worker.has_taken_in_turn |= task != nullptr;
    if (task != nullptr || (has_tried && context != nullptr)) return task;
    NextTurn(worker, Clock::now(), is_recursing);
  }
}

void Scheduler::NextTurn(WorkerState& worker, Clock::time_point now,
                         bool is_recursing) {
  worker.turns.Advance(now, is_recursing);
  worker.has_taken_in_turn = false;
  worker.back_before = worker.queue.back();
  switch (worker.turns.current()) {
    case Turn::kNewest:
      worker.floor = std::min(worker.floor, worker.queue.back());
      if (worker.queue.empty()) worker.queue.ShrinkToFit();
      break;
    case Turn::kOutside:
      worker.turn_end = shared_queue().tail();
      break;
    case Turn::kNeighbour:
      worker.neighbour = FindStuckNeighbour(worker, now);
      if (worker.neighbour != nullptr)
        worker.turn_end = worker.neighbour->back();
      break;
    case Turn::kOldest:
      worker.turn_end = worker.queue.back();
      break;
  }
}

// Looks at one queue that has tasks. If its owner is not stuck, that owner is
// making rounds too, so between them the workers soon find those that are.
WorkerQueue* Scheduler::FindStuckNeighbour(WorkerState& worker,
                                           Clock::time_point now) {
  WorkerQueue* found = nullptr;
  const size_t first = (worker.last_neighbour + 1) % states_.size();
  listed_.AnyFrom(first, [&](size_t index) {
    WorkerState& other = states_[index];
    if (&other == &worker || other.queue.empty()) return false;
    worker.last_neighbour = index;
    const auto seen_at = other.seen_at.load(std::memory_order_relaxed);
    if (now - seen_at > Turns::kRecursionSlice) found = &other.queue;
    return true;
  });
  return found;
}

Task* Scheduler::Steal(WorkerState& thief) {
  if (listed_.empty()) return nullptr;
  Task* task = nullptr;
  listed_.AnyFrom(thief.random() % states_.size(), [&](size_t victim) {
    task = thief.queue.StealFrom(states_[victim].queue);
    return task != nullptr;
  });
  // A worker that was going to sleep may have missed the tasks as they moved.
  if (!thief.queue.empty()) WakeIfNeeded();
  return task;
}

void Scheduler::AwaitFirstTask(WorkerState& worker) {
  AwaitFirstWork(worker.index);
  worker.is_fresh = true;
}

Task* Scheduler::Next(WorkerState& worker) {
  for (;;) {
    if (worker.is_fresh) {
      worker.turns.Restart(Clock::now());
      worker.floor = 0;
    }
    if (Task* const task = TryNext(worker)) {
      if (worker.is_fresh) WakeHelpers();
      worker.is_fresh = false;
      return task;
    }
    if (has_ended_) {
      WakeAll();  // Another may have gone to sleep because we were standing by.
      return nullptr;
    }
    worker.queue.ShrinkToFit();
    OfferRoom();  // A producer may have counted the holes that we just dropped.
    AwaitWork(worker.index);
    worker.is_fresh = true;
  }
}

// Rule 3 of executor.h. Short tasks are soon gone, and their workers with them.
// If tasks are left while many workers are busy, they are long ones. So the
// more are busy, the more we wake: a burst reaches N workers in log N steps,
// and its producer makes one system call.
void Scheduler::WakeHelpers() {
  if (!HasSleepers()) return;
  const size_t busy = CountBusy();
  const size_t wanted = CountQueued(busy * busy);
  // A listed queue may look empty only because its owner is in the middle of a
  // pop.
  WakeIfNeeded(std::max<size_t>(wanted, listed_.empty() ? 0 : 1));
}

bool Scheduler::IsRunningShortTasks(size_t cpus) const {
  const Clock::time_point now = Clock::now();
  if (has_ended_ || now - short_tasks_at_.load() > Turns::kRecursionSlice)
    return false;
  // A worker that is blocked in a task uses no CPU. One that has only been
  // paused by the OS will have been seen within a few of its time slices.
  constexpr std::chrono::milliseconds kBlockedAfter(10);
  size_t running = 0;
  return std::ranges::any_of(states_, [&](const WorkerState& worker) {
    if (now - worker.seen_at.load() < kBlockedAfter) ++running;
    return running >= cpus;
  });
}

// Waiting and ending ----------------------------------------------------------

// A task leaves a queue only with a busy worker, which stays busy until its own
// queue is empty. So the order of these two reads matters.
bool Scheduler::IsIdle() const {
  const int64_t head = shared_queue().head();
  return head == shared_queue().tail() && CountBusy() == 0;
}

bool Scheduler::AwaitIdle(absl::Duration timeout) {
  timers().Flush();
  // Workers that have left count as busy. The second test keeps us off the
  // queue's cache lines while they are in use.
  const auto is_idle = [this] {
    return has_ended_ || (CountBusy() == 0 && IsIdle());
  };
  return Block(
      {.call = "ThreadPool::Wait"}, timeout,
      [&](absl::Duration left) { return idle_.WaitFor(is_idle, left); },
      {any_worker()}, [](Resource) { return true; });
}

void Scheduler::OnNoneBusy() {
  if (idle_.has_waiters()) idle_.WakeAll();
  if (is_closing_) EndIfIdle();
}

void Scheduler::Close() {
  timers().Close();
  is_closing_ = true;
  EndIfIdle();
}

void Scheduler::EndIfIdle() {
  const int64_t tail = shared_queue().tail();
  if (!IsIdle() || !shared_queue().CloseAt(tail)) return;
  has_ended_ = true;
  WakeAll();
  idle_.WakeAll();
}

void Scheduler::RequestStop() {
  is_stopped_ = true;
  room_.WakeAll();
  stop_->RequestStop();
  timers().Close();
}

}  // namespace weft::internal
