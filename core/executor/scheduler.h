// Which of a pool's tasks runs next, and where. docs/scheduler.md explains it.

#ifndef WEFT_CORE_EXECUTOR_SCHEDULER_H_
#define WEFT_CORE_EXECUTOR_SCHEDULER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <source_location>
#include <string>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/context/context_map.h"
#include "weft/executor/deadline.h"
#include "weft/executor/executor.h"
#include "weft/executor/task.h"
#include "weft/executor/turns.h"
#include "weft/executor/waiting_room.h"
#include "weft/executor/worker_queue.h"
#include "weft/executor/worker_set.h"
#include "weft/shared/processor.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

// One worker's part of the scheduler. A thread that replaces the worker, or
// that stands in for it, takes this over.
struct WorkerState final : Work {
  WorkerState(WorkerSet& listed, size_t number, StopState& pool_stop)
      : queue(listed, number),
        index(number),
        stop_state(NewStopState({.work = &pool_stop})),
        random(number + 1) {
    stop_state->token();  // Now, since a scheduled task has no way to fail.
  }

  StopState& GetStop() override { return *stop_state; }

  // Whether the task that it took last has submitted several. Taking more old
  // tasks would then search their tree breadth first, and fill the memory.
  bool HasBranched() const { return queue.back() >= back_before + 2; }

  WorkerQueue queue;
  const size_t index;
  // Its own, since each follower and each copy of a token writes to it.
  const StopPtr stop_state;
  // When it last looked at the clock between two tasks. Only a hint.
  std::atomic<Turns::Clock::time_point> seen_at;

  Published<uint64_t> done;  // How many tasks it has run.

  // Only the worker uses the rest.
  Turns turns;
  ClockPacer pacer;
  std::minstd_rand random;
  // The tasks of the present turn are those before `turn_end` in its queue.
  int64_t turn_end = 0;
  // Until then the turn goes on, however late it is.
  bool has_taken_in_turn = false;
  WorkerQueue* neighbour = nullptr;
  size_t last_neighbour = index;
  // The back of `queue` before the task that it took last in this turn.
  int64_t back_before = 0;
  // kNewest takes no task below this position.
  int64_t floor = 0;
  uint8_t generation = 0;  // Of the task that it is running.
  bool is_fresh = false;   // It has had no task since it was idle.
};

class Scheduler final : public Executor {
 public:
  // Zero for `max_queued` means no limit.
  Scheduler(size_t workers, size_t max_queued, std::string name = {},
            std::source_location where = {});

  WorkerState& state(size_t worker) { return states_[worker]; }
  size_t queued() const { return CountQueued(SIZE_MAX); }

  // Only a hint, but quick.
  bool HasQueuedTasks() const { return CountQueued(1) > 0; }
  bool is_bounded() const { return max_queued_ != SIZE_MAX; }
  bool refuses_work() const override { return is_stopped_; }
  StopState& stop_state() { return *stop_; }
  const FloatMode& float_mode() const { return float_mode_; }  // Its creator's.

  // Each takes over `task` on success. The first is for one of the workers.
  ABSL_ATTRIBUTE_ALWAYS_INLINE absl::Status AddNested(Task& task,
                                                      WorkerState& worker) {
    if (is_stopped_ || !worker.queue.MakeRoom()) return RefuseNested();
    if (worker.generation < kMaxGenerations) {
      task.generation = worker.generation + 1;
    } else {
      worker.floor = worker.queue.back() + 1;
    }
    PutBack(task, worker);
    return absl::OkStatus();
  }
  absl::Status AddFromOutside(Task& task, const Deadline& deadline);

  absl::Status AddReady(Task& task) override;
  bool Remove(FutureTask& task) override;
  // For a task that would only compete with an outside thread for the last CPU.
  // It queues it without waking anyone, so the caller must call WakeForQueued
  // soon. Returns false, and does nothing, unless that is so and the caller is
  // a worker.
  bool TryAddQuietly(Task& task);
  void WakeForQueued() {
    if (HasQueuedTasks()) WakeIfNeeded();
  }

  // For workers ---------------------------------------------------------------

  // Once for each WorkerState, before anything else.
  void AwaitFirstTask(WorkerState& worker);
  // Waits for a task. Returns null once the pool has ended.
  Task* Next(WorkerState& worker);
  // The next task if there is one now, and if it has that context.
  Task* TryNext(WorkerState& worker, const ContextNode* context = nullptr);

  // Takes `task` out of turn, and returns false if it has started.
  ABSL_ATTRIBUTE_ALWAYS_INLINE bool TryRemove(FutureTask& task,
                                              WorkerState& worker) {
    const bool is_removed =
        worker.queue.PopIfNewest(task) || RemoveUnderLock(task);
    OfferRoom();  // Either way, we may have dropped holes.
    return is_removed;
  }
  // Undoes that. The worker's queue must have room.
  ABSL_ATTRIBUTE_ALWAYS_INLINE void PutBack(Task& task, WorkerState& worker) {
    worker.queue.Push(task);
    WakeIfNeeded();
  }

  // For the pool --------------------------------------------------------------

  // Returns true once no task is queued or running.
  bool AwaitIdle(absl::Duration timeout);
  void RequestStop();
  // Lets the workers go as soon as the pool is idle.
  void Close();

 private:
  using Clock = Turns::Clock;

  // A recursion that divides its work is never this deep. A task that keeps
  // submitting itself is, and must then let what it left behind catch up.
  static constexpr uint8_t kMaxGenerations = 100;

  std::optional<ExecutorFacts> Describe() const override;
  bool HasOtherWork() const override { return !listed_.empty() || has_ended_; }
  bool IsRunningShortTasks(size_t cpus) const override;
  void OnNoneBusy() override;

  void LookAtClock(WorkerState& worker, uint32_t tick);
  Task* TakeInTurn(WorkerState& worker, const ContextNode* context);
  void NextTurn(WorkerState& worker, Clock::time_point now,
                bool is_recursing = false);
  WorkerQueue* FindStuckNeighbour(WorkerState& worker, Clock::time_point now);
  Task* Steal(WorkerState& thief);
  void WakeHelpers();
  bool RemoveUnderLock(FutureTask& task) {
    return task.worker_queue == nullptr ? shared_queue().Remove(task)
                                        : WorkerQueue::Remove(task);
  }
  WorkerState* CallersState() const;

  absl::Status RefuseNested() const;
  SharedQueue::Outcome PushWithinLimit(Task& task);
  absl::Status AwaitRoomAndPush(Task& task, const Deadline& deadline);
  size_t CountNested(size_t enough) const;
  size_t CountQueued(size_t enough) const;
  bool HasRoom() const { return CountQueued(max_queued_) < max_queued_; }
  void OfferRoom() {
    if (room_.has_waiters() && HasRoom()) room_.WakeOne();
  }

  bool IsIdle() const;
  void EndIfIdle();

  const size_t max_queued_;
  const std::string name_;
  const std::source_location where_;
  const FloatMode float_mode_ = FloatMode::Current();
  const StopPtr stop_ = NewStopState();
  WorkerSet listed_;  // The workers whose queues may have tasks.
  std::deque<WorkerState> states_;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> is_closing_ = false;
  std::atomic<bool> has_ended_ = false;
  // About when some worker last got through many short tasks. Only a hint.
  alignas(64) std::atomic<Clock::time_point> short_tasks_at_;
  WaitingRoom room_;
  WaitingRoom idle_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_SCHEDULER_H_
