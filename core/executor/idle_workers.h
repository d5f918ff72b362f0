// How workers go to sleep and are woken. tools/model/ checks this protocol.
//
// A worker is busy, searching (awake, and about to look at the queues) or
// asleep. One word counts the last two. The rules:
//
//   1. Whoever adds a task then calls WakeIfNeeded.
//   2. A worker counts itself asleep, and then looks for work once more.
//   3. A worker that stops searching and gets a task calls WakeIfNeeded
//      if there are more, since a producer may have been relying on it.
//
// In each, one side writes and then reads what the other side writes. The word
// and the queues' sizes are sequentially consistent, so at least one of the two
// sees the other, and no task is left waiting beside a sleeping worker.

#ifndef WEFT_CORE_EXECUTOR_IDLE_WORKERS_H_
#define WEFT_CORE_EXECUTOR_IDLE_WORKERS_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "absl/time/time.h"
#include "weft/thread/spin.h"

namespace weft::internal {

class IdleWorkers {
 public:
  // The pool's queues.
  class Work {
   public:
    virtual bool HasWork() const = 0;
    // Refuses tasks from outside for good, unless one has just come.
    virtual bool Seal() = 0;

   protected:
    ~Work() = default;
  };

  // All start searching.
  IdleWorkers(int workers, Work& work)
      : workers_(workers), work_(work), counts_(workers * kSearching) {}

  // True if some worker is asleep and none is searching.
  bool NeedsWaking() const {
    const uint64_t counts = counts_;
    return counts != 0 && counts % kAsleep == 0;
  }
  void WakeIfNeeded();

  // For a worker that found no task. Returns once there may be one, or false
  // if the pool has closed. Given a `stream`, it lingers before it looks.
  bool AwaitWork(const Arrivals* stream);
  // The same, for a worker that has only just started.
  bool AwaitFirstWork();

  // Returns true once no task is queued or running.
  bool AwaitIdle(absl::Duration timeout);

  // Lets the workers go as soon as the pool is idle.
  void Close();
  // Lets them go now. For a pool that never had a task.
  void Cancel();

 private:
  static constexpr uint64_t kSearching = 1;
  static constexpr uint64_t kAsleep = uint64_t{1} << 32;

  bool NoneIsBusy(uint64_t counts) const {
    return counts / kAsleep + counts % kAsleep == workers_;
  }
  bool IsIdle() const;
  bool Sleep();
  void EndIfIdle();  // Needs the lock.

  const uint64_t workers_;
  Work& work_;

  alignas(64) std::atomic<uint64_t> counts_;
  std::atomic<int> idle_waiters_ = 0;

  alignas(64) std::mutex mutex_;  // Guards all that follows.
  std::condition_variable woken_;
  std::condition_variable became_idle_;
  // Sleepers that have been counted as searching, but have yet to get up.
  int wake_ups_ = 0;
  bool is_closing_ = false;
  bool has_ended_ = false;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_IDLE_WORKERS_H_
