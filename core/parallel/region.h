// What a run of nested forks on one thread has in common: the pool, the context
// and the stop. Finding these out takes far longer than a fork, so only the
// outermost call does it. An inner one just checks that nothing has changed.

#ifndef WEFT_CORE_PARALLEL_REGION_H_
#define WEFT_CORE_PARALLEL_REGION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "weft/context/thread_context.h"
#include "weft/executor/task.h"
#include "weft/parallel/job_stack.h"
#include "weft/shared/processor.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_state.h"

namespace weft {

class ThreadPool;

namespace internal {

// A pool, as the first argument of a call that wants to know where it was
// written.
struct PoolAndPlace {
  // NOLINTNEXTLINE(google-explicit-constructor)
  PoolAndPlace(ThreadPool& given,
               std::source_location place = std::source_location::current())
      : pool(given), where(place) {}

  ThreadPool& pool;
  std::source_location where;
};

class Region final : private Work {
 public:
  using Body = absl::FunctionRef<absl::Status(Region&)>;

  // The caller's region, if a fork on `pool` can simply be part of it.
  ABSL_ATTRIBUTE_ALWAYS_INLINE static Region* Find(const ThreadPool& pool) {
    Region* const region = current_;
    return region != nullptr && region->reusable_for_ == &pool &&
                   region->thread_.work == region &&
                   region->context_.WouldCapture(region->snapshot_.values) &&
                   StackPosition() > region->stack_floor_
               ? region
               : nullptr;
  }
  // Calls `body` in a new one, or says why not.
  static absl::Status Open(PoolAndPlace call, Body body);
  static void RunStolen(ForkState& fork);

  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

  // How many threads may run its parts.
  size_t threads() const { return threads_; }
  bool HasPoolsFloatMode() const;

  // A loop knows its outermost fork by its index, which is the depth before it.
  size_t depth() const { return stack_.size(); }
  bool HasLostJobAt(size_t index) const { return stack_.HasLost(index); }
  // Any of the loop's threads may call these two.
  void StopForkAt(size_t index) { stack_.StopFork(index); }
  void Log(const Failure& failure) const;

  ABSL_ATTRIBUTE_ALWAYS_INLINE bool IsStopped() {
    return ABSL_PREDICT_FALSE(looked_at_ != StopState::stops()) &&
           LookForStop();
  }

  // Calls `first(region)` here, and `second(region)` here afterwards or on
  // another thread meanwhile. Each gives an absl::Status, and its failure stops
  // the other. The caller must have just looked for a stop.
  template <typename First, typename Second>
  ABSL_ATTRIBUTE_ALWAYS_INLINE absl::Status Fork(First first, Second second) {
    JobFor<Second> job(*this, second);
    const size_t index = stack_.Push(job);
    JoinOnUnwind guard{this, index};
    absl::Status status = first(*this);
    guard.region = nullptr;
    if (ABSL_PREDICT_FALSE(!stack_.TryPop(index))) {
      if (std::optional<absl::Status> both = Join(index, status)) {
        return *std::move(both);
      }
    }
    if (ABSL_PREDICT_FALSE(!status.ok())) return status;
    if (IsStopped()) return NotRunError();
    return second(*this);
  }

  // For JobStack, under its lock.
  size_t base() const { return base_; }
  StopState& OwnStop();
  bool IsStoppedAsAWhole();

 private:
  template <typename F>
  struct JobFor : Job {
    // NOLINTNEXTLINE(*-member-init): setting `state` would slow each fork.
    JobFor(Region& forker, F function) : f(function) {
      run = [](Job& job, Region& thief) -> absl::Status {
        return static_cast<JobFor&>(job).f(thief);
      };
      region = &forker;
    }
    F f;
  };

  struct JoinOnUnwind {
    ABSL_ATTRIBUTE_ALWAYS_INLINE ~JoinOnUnwind() {
      if (region != nullptr) region->Abandon(index);
    }
    Region* region;
    size_t index;
  };

  Region(PoolAndPlace call, Scheduler& scheduler, StopState& parent,
         Snapshot snapshot);
  ~Region();

  static absl::Status Run(PoolAndPlace call, StopState& parent, Body body);
  static absl::Status RunOnNewStack(PoolAndPlace call, StopState& parent,
                                    Body body);

  StopState& GetStop() override { return stack_.InnermostStop(*this); }
  bool LookForStop();
  // Gives the fork's result, or nothing if its job was not stolen.
  std::optional<absl::Status> Join(size_t index, const absl::Status& first);
  void Abandon(size_t index);
  Failure AwaitThief(size_t index, ForkState& fork);

  static constinit thread_local Region* current_;

  // Each fork reads these.
  const ThreadPool* const reusable_for_;
  ThreadState& thread_;
  ThreadContext& context_;
  JobStack& stack_;
  const uintptr_t stack_floor_;
  uint64_t looked_at_ = 0;  // StopState::stops(), when it had not been stopped.
  const Snapshot snapshot_;

  const PoolAndPlace call_;
  Scheduler& scheduler_;
  const size_t threads_;
  const size_t base_;  // Where its jobs begin.
  StopState& parent_stop_;
  StopPtr own_stop_;  // Made on first use.

  // To be put back.
  Region* const outer_ = current_;
  Work* const outer_work_ = thread_.work;
  const TaskName outer_task_ = thread_.activity.task.get();
  const FloatMode float_mode_ = FloatMode::Current();
};

// Calls `body(region)` in the caller's region, or else in a new one.
template <typename Body>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status InRegion(PoolAndPlace call,
                                                          Body body) {
  Region* const region = Region::Find(call.pool);
  if (ABSL_PREDICT_TRUE(region != nullptr))
    return region->IsStopped() ? NotRunError() : body(*region);
  return Region::Open(call,
                      Body(body));  // A copy, so that ours stays in registers.
}

// The same, and also in a new one if the caller has changed the floating-point
// mode.
template <typename Body>
absl::Status InCleanRegion(PoolAndPlace call, Body body) {
  const Region* const region = Region::Find(call.pool);
  if (region != nullptr && !region->HasPoolsFloatMode())
    return Region::Open(call, body);
  return internal::InRegion(call, body);
}

}  // namespace internal
}  // namespace weft

#endif  // WEFT_CORE_PARALLEL_REGION_H_
