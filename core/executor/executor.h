// What a pool and a loop share: a queue for tasks from outside, and workers
// that sleep while there is nothing to do. A loop has one worker.
//
// A worker is busy, searching (awake, and about to look at the queues) or
// asleep. One word counts the last two. The rules:
//
//   1. Whoever adds a task wakes a worker, unless one is searching.
//   2. A worker counts itself asleep, and then looks for work once more.
//   3. A worker that stops searching and gets a task wakes others if there are
//      more tasks, since a producer may have been relying on it.
//
// In each, one side writes and then reads what the other side writes. The word
// and the queues' ends are sequentially consistent, so at least one of the two
// sees the other, and no task is left waiting beside a sleeping worker.
// tools/model/ checks this.
//
// One thing relaxes the rules. More workers than CPUs help if tasks block, but
// only get in the way of short ones. So while those keep every CPU busy, one
// sleeper *stands by*: it gets up by itself within a millisecond, and nobody is
// woken.

#ifndef WEFT_CORE_EXECUTOR_EXECUTOR_H_
#define WEFT_CORE_EXECUTOR_EXECUTOR_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "weft/executor/shared_queue.h"
#include "weft/executor/task.h"
#include "weft/shared/fork_safe.h"
#include "weft/shared/list.h"
#include "weft/thread/parker.h"
#include "weft/timer/timer.h"

namespace weft::internal {

struct ExecutorFacts {
  bool is_loop = false;
  std::string name = {};  // A pool's.
  std::source_location created_at = {};
  uint64_t thread = 0;  // A loop's.
  size_t size = 1;
  size_t running = 0;
  size_t queued = 0;
  uint64_t done = 0;
};

class Executor : public ForkWitness,
                 public std::enable_shared_from_this<Executor> {
 public:
  // Queues a task that was accepted earlier and is now ready. It never waits
  // for room, and runs no user code. Takes over `task` on success.
  virtual absl::Status AddReady(Task& task) = 0;
  // Takes `task` out of turn, and returns false if it is not queued.
  virtual bool Remove(FutureTask& task) = 0;
  // Whether a task that is queued, or will be, can end only if the caller runs
  // it.
  virtual bool NeedsCaller(bool /*is_queued*/) const { return false; }

  // Whether it has been stopped. It takes no lock.
  virtual bool refuses_work() const { return queue_.is_closed(); }

  TimerOwner& timers() { return timers_; }

  // In a WaitGraph, the executor is blocked once all of its workers are. This
  // is blocked once any is.
  const void* any_worker() const { return &counts_; }

  // Puts it in the process's list, once it has an owner.
  void Register();
  // Of those in the list that have not ended, oldest first.
  static std::vector<ExecutorFacts> DescribeAll();
  Link<Executor> link_in_registry;

 protected:
  // The workers begin asleep if `are_asleep`, and otherwise busy.
  Executor(size_t workers, bool are_asleep);
  virtual ~Executor();

  SharedQueue& shared_queue() { return queue_; }
  const SharedQueue& shared_queue() const { return queue_; }

  // Queues `task` and keeps rule 1. Once the task has been added, it may run
  // and have the executor's owner destroyed before this returns.
  SharedQueue::Outcome Push(Task& task, size_t max_size = SIZE_MAX) {
    std::shared_ptr<Executor> to_wake;
    const SharedQueue::Outcome outcome = queue_.Push(task, max_size, [&] {
      if (NeedsWaking(1)) to_wake = shared_from_this();
    });
    if (to_wake != nullptr) to_wake->Wake(1);
    return outcome;
  }

  // Wakes workers until `searchers` are searching, or none is asleep.
  void WakeIfNeeded(size_t searchers = 1) {
    if (NeedsWaking(searchers)) Wake(searchers);
  }

  void WakeAll();

  // For a busy worker that found no task. Returns once there may be one, with
  // the worker busy again.
  void AwaitWork(size_t worker);
  // The same, for a worker that began asleep.
  void AwaitFirstWork(size_t worker);

  bool HasSleepers() const { return counts_ >= kAsleep; }
  size_t CountBusy() const { return CountBusy(counts_); }
  // Whether waking one more would leave no CPU for a thread that is no worker.
  bool HasOneCpuLeft() const {
    return HasSleepers() && CountBusy() + 1 == cpus_;
  }

 private:
  static constexpr uint64_t kSearching = 1;
  static constexpr uint64_t kAsleep = uint64_t{1} << 24;
  static constexpr uint64_t kStandsBy = uint64_t{1}
                                        << 48;  // Also counts as asleep.

  static size_t Searching(uint64_t counts) { return counts % kAsleep; }
  static size_t Asleep(uint64_t counts) { return counts % kStandsBy / kAsleep; }

  struct alignas(64) Sleeper {
    Parker parker;
    std::atomic<bool> is_asleep = false;  // Written under the lock.
    uint64_t counted_as = 0;
    Link<Sleeper> link;
  };

  // Gives nothing once it has ended.
  virtual std::optional<ExecutorFacts> Describe() const = 0;
  void Unregister();
  // Whether there is a reason to get up, other than a task in the shared queue.
  virtual bool HasOtherWork() const = 0;
  // Whether at least `cpus` workers are getting through short tasks.
  virtual bool IsRunningShortTasks(size_t /*cpus*/) const { return false; }
  // On the worker that was the last to be busy.
  virtual void OnNoneBusy() {}

  bool NeedsWaking(size_t searchers) const {
    const uint64_t counts = counts_;
    return counts >= kAsleep && Searching(counts) < searchers &&
           (counts < kStandsBy || CountBusy(counts) < cpus_);
  }
  size_t CountBusy(uint64_t counts) const {
    return sleepers_.size() - Asleep(counts) - Searching(counts);
  }
  void Wake(size_t searchers);
  void Sleep(Sleeper& sleeper);
  void StandBy(Sleeper& sleeper);
  void FreeMemoryIfIdleForLong(Sleeper& sleeper);
  // These two need the lock.
  void MarkAsleep(Sleeper& sleeper, bool stands_by = false);
  void MarkSearching(Sleeper& sleeper);

  std::vector<Sleeper> sleepers_;
  const size_t cpus_;
  bool is_registered_ = false;
  SharedQueue queue_;

  alignas(64) std::atomic<uint64_t> counts_ = 0;

  alignas(64) std::mutex mutex_;
  List<Sleeper, &Sleeper::link> asleep_;  // The last has the warmest cache.

  alignas(64) TimerOwner timers_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_EXECUTOR_H_
