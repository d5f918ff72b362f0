// The second halves of one thread's unfinished forks, which other threads may
// steal.
//
//      0        bottom_        limit_        top_
//      | stolen    | shared       | private     |
//
// The owner pushes and pops private jobs with plain loads and stores.
// Everything else takes the lock. Thieves take the oldest shared job. When none
// is left, they ask the owner to share more. If it is in a long call and
// cannot, a thief raises `limit_` itself, and then pays for the fence that the
// owner left out: see ShareByForce. Where the OS has no such fence, every job
// is shared.
//
// A push at `limit_` also takes the lock. So whoever finds the stack empty
// under the lock can rely on the owner to take the lock at its next push.
// tools/model/ checks all this, with the owner's stores delayed as a processor
// may delay them.

#ifndef WEFT_CORE_PARALLEL_JOB_STACK_H_
#define WEFT_CORE_PARALLEL_JOB_STACK_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "weft/binding/result.h"
#include "weft/executor/block_cache.h"
#include "weft/executor/task.h"
#include "weft/parallel/late_wake.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

class ForkState;
class JobStack;
class Region;
class Scheduler;

// It lives in the frame of the call that forked.
struct Job {
  absl::Status (*run)(Job& job, Region& region);
  Region* region;
  ForkState* state;  // Not set until something needs it.
};

struct CachedStop : StopState, InBlockCache {
  explicit CachedStop(StopParents parents) : StopState(parents) {}
};

// What the two halves of a fork share. Either stops it by failing.
class ForkState final : public CachedStop {
 public:
  ForkState(StopState& parent, Job& forked)
      : CachedStop({.work = &parent}), job(forked) {}

  // Returns true for the first half to fail.
  bool NoteFailure() {
    const bool is_first = !has_failed_.exchange(true);
    RequestStop();
    return is_first;
  }

  Job& job;                         // Gone once `is_done`.
  std::shared_ptr<JobStack> thief;  // Null unless the job has been stolen.
  Failure failure;                  // The stolen job's.
  std::atomic<bool> is_done = false;

 private:
  std::atomic<bool> has_failed_ = false;
};
using ForkPtr = std::unique_ptr<ForkState, StopReleaser>;

class JobStack : public std::enable_shared_from_this<JobStack> {
 public:
  explicit JobStack(Scheduler& pool);

  // The caller's own for `pool`. It may have to be made, which may throw.
  static JobStack& Own(Scheduler& pool);

  // For the owner -------------------------------------------------------------

  // Relaxed: only the owner writes it.
  size_t size() const { return top_.load(std::memory_order_relaxed); }

  // Returns the job's index. If it throws, nothing has changed.
  ABSL_ATTRIBUTE_ALWAYS_INLINE size_t Push(Job& job) {
    const size_t index = size();
    if (ABSL_PREDICT_FALSE(index == capacity_)) Grow();
    jobs_[index] = &job;
    SetTop(index + 1);
    if (ABSL_PREDICT_FALSE(index <=
                           push_limit_.load(std::memory_order_relaxed))) {
      FinishPush();
    }
    return index;
  }

  // For the newest job. If it gives false, FinishPop must follow.
  ABSL_ATTRIBUTE_ALWAYS_INLINE bool TryPop(size_t index) {
    SetTop(index);
    return index >= limit_.load(std::memory_order_relaxed);
  }
  // Gives the job's state, if it has one. If that has a thief, the job stays on
  // the stack, and once it is done the caller must call PopStolen.
  ForkPtr FinishPop(size_t index);
  void PopStolen(size_t index);

  // The state that stands for the innermost fork of `region`, or else for the
  // region itself. The first makes it if need be, and may throw.
  StopState& InnermostStop(Region& region);
  bool IsStopped(Region& region);

  // Only a hint, of whether a thief has taken the job at that index.
  bool HasLost(size_t index) const {
    return lost_.load(std::memory_order_relaxed) > index;
  }

  // Only a hint, of whether the work began on a thread that is no worker.
  bool has_outsider() const { return has_outsider_; }
  void set_has_outsider(bool value) {
    if (has_outsider_ != value) has_outsider_ = value;
  }

  // While it has no jobs. Takes back its invitation, if no worker has come for
  // that.
  void WithdrawInvitation();

  // Says that a job which the owner stole from another has ended.
  void Announce(ForkState& fork);

  // For thieves ---------------------------------------------------------------

  // Stops the fork at that index, if there is one and anything is following it.
  void StopFork(size_t index);

  // Only a hint, unless the lock is held. If the OS has begun to refuse the
  // fence, private jobs are out of reach.
  bool CanBeRobbed() const { return (shares_all_ ? limit_ : top_) > bottom_; }
  // Takes the oldest job, but not if `unless_done` is done. It may fail
  // although there are jobs: see the comments in it.
  ForkPtr TrySteal(JobStack& thief, const ForkState* unless_done = nullptr);
  // Blocks until the owner has done `stolen`, or if `wants_jobs`, until it has
  // some.
  void Await(const ForkState& stolen, bool wants_jobs);

 private:
  static constexpr size_t kEveryPush = SIZE_MAX;

  ABSL_ATTRIBUTE_ALWAYS_INLINE void SetTop(size_t top) {
    // Release: a thief that reads it can use the jobs below it. On x86 that is
    // a plain store, and on arm64 it does not hold up the load that follows.
    top_.store(top, std::memory_order_release);
    // That load of a limit must stay after the store, but only as the compiler
    // orders them. A thief's FenceProcess deals with the processor.
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  void Grow();
  std::unique_lock<std::mutex> Lock();
  std::unique_lock<std::mutex> LockUnlessInherited();
  // Relaxed: it is only a request, and the owner takes the lock to meet it.
  void AskToShare() {
    push_limit_.store(kEveryPush, std::memory_order_relaxed);
  }
  void FinishPush();

  // Gives the task, or null if the pool has refused it.
  OwnedTask Invite();
  void InviteAgainOrRetire();
  void Watch();

  // These need the lock.
  void SetLimit(size_t limit);
  void SetBottom(size_t bottom);
  void ShareByForce();
  void MakeStates(size_t count);
  StopState& ParentOf(size_t index, Region& region);

  Scheduler& pool_;
  const std::weak_ptr<const void> pool_life_;
  const uint64_t owner_;  // A thread's id.
  std::atomic<bool> has_outsider_ = false;
  LateWake late_wake_;
  OwnedTask
      invitation_;  // The last that the owner made. Only the owner uses this.

  // The owner's cache line, which thieves read as rarely as they can.
  alignas(64) std::atomic<size_t> top_ = 0;
  std::atomic<size_t> limit_ = 0;
  // `limit_`, or kEveryPush to ask the owner to share.
  std::atomic<size_t> push_limit_ = 0;
  std::atomic<size_t> lost_ = 0;  // A copy of `bottom_`.
  size_t capacity_ = 0;  // Only the owner changes these two, under the lock.
  std::unique_ptr<Job*[]> jobs_;

  // Guards all that follows, and all changes to the limits. The atomics are
  // also read without it, as hints.
  alignas(64) std::mutex mutex_;
  std::atomic<size_t> bottom_ = 0;
  size_t states_ =
      0;  // The jobs below this have a state. It is at most `limit_`.
  // Counts the jobs that were the oldest, and that the owner got to first.
  std::atomic<uint32_t> missed_ = 0;
  std::atomic<uint32_t> missed_at_last_theft_ = 0;
  bool is_watched_ =
      false;  // A task that will call Watch is queued or running.
  std::atomic<bool> shares_all_;
  int sleepers_ = 0;
  std::condition_variable changed_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_PARALLEL_JOB_STACK_H_
