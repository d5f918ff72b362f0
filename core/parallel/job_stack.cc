#include "weft/parallel/job_stack.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "weft/binding/call.h"
#include "weft/binding/exceptions.h"
#include "weft/executor/scheduler.h"
#include "weft/executor/task.h"
#include "weft/parallel/region.h"
#include "weft/seam/process_exit.h"
#include "weft/seam/process_fence.h"
#include "weft/seam/threads.h"
#include "weft/shared/processor.h"
#include "weft/thread/observer.h"
#include "weft/thread/parker.h"
#include "weft/thread/spin.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_state.h"
#include "weft/thread/untimed_wait.h"

namespace weft::internal {
namespace {

using Clock = std::chrono::steady_clock;

// One for each pool that the thread has forked on.
struct OwnStacks final : ThreadData {
  ~OwnStacks() override {
    for (const auto& stack : stacks) stack->WithdrawInvitation();
  }

  std::vector<std::shared_ptr<JobStack>> stacks;
};

struct StacksObserver final : ThreadObserver {
  constexpr StacksObserver() : ThreadObserver(Stage::kMemory) {}

  void ListHoldings(ThreadData& data, std::vector<Holding>& holdings) override {
    for (const auto& stack : static_cast<OwnStacks&>(data).stacks)
      holdings.push_back({stack.get()});
  }
};
constinit StacksObserver observer;

ForkPtr Share(ForkState& fork) {
  return ForkPtr(static_cast<ForkState*>(fork.Share().release()));
}

// For about as long as it takes to move a job to another CPU and its result
// back.
void Hesitate() {
  if (!backend::MaySpin()) return;
  const Clock::time_point end = Clock::now() + SpinPolicy::kMaxSpin / 50;
  while (Clock::now() < end) CpuRelax();
}

}  // namespace

JobStack::JobStack(Scheduler& pool)
    : pool_(pool),
      pool_life_(pool.weak_from_this()),
      owner_(ThreadState::Current()->identity().id()),
      // A real try, since the program may have entered a sandbox since the
      // last.
      shares_all_(!backend::FenceProcess()) {
  SetLimit(0);
}

JobStack& JobStack::Own(Scheduler& pool) {
  auto* const own = ObservedThread::FindOrMake<OwnStacks>(observer);
  if (own == nullptr) ThrowBadAlloc();
  // A weak pointer keeps a pool's address from being used again.
  for (const std::shared_ptr<JobStack>& stack : own->stacks) {
    if (&stack->pool_ == &pool) return *stack;
  }
  std::erase_if(own->stacks,
                [](const auto& stack) { return stack->pool_life_.expired(); });
  return *own->stacks.emplace_back(std::make_shared<JobStack>(pool));
}

// The owner -------------------------------------------------------------------

void JobStack::Grow() {
  const size_t capacity = std::max<size_t>(2 * capacity_, 64);
  auto jobs = std::make_unique<Job*[]>(capacity);
  const std::unique_lock lock = LockUnlessInherited();
  std::copy_n(jobs_.get(), capacity_, jobs.get());
  jobs_.swap(jobs);
  capacity_ = capacity;
}

// Relaxed: the owner acts on what it reads of these only under the lock, or
// after a thief's FenceProcess.
void JobStack::SetLimit(size_t limit) {
  limit_.store(limit, std::memory_order_relaxed);
  push_limit_.store(shares_all_ ? kEveryPush : limit,
                    std::memory_order_relaxed);
}

// Relaxed: only hints are read without the lock.
void JobStack::SetBottom(size_t bottom) {
  bottom_.store(bottom, std::memory_order_relaxed);
  lost_.store(bottom, std::memory_order_relaxed);
}

// It is held only briefly, and going to sleep for it would take far longer.
std::unique_lock<std::mutex> JobStack::Lock() {
  if (!mutex_.try_lock() && !SpinUntil([this] { return mutex_.try_lock(); }))
    mutex_.lock();
  return {mutex_, std::adopt_lock};
}

// A thread that the fork left behind may hold it.
std::unique_lock<std::mutex> JobStack::LockUnlessInherited() {
  return pool_.is_inherited() ? std::unique_lock<std::mutex>() : Lock();
}

void JobStack::FinishPush() {
  if (pool_.is_inherited()) return;
  std::unique_lock lock = Lock();
  if (push_limit_ == kEveryPush) {
    // Until our next pop, since a long call may come before it.
    limit_.store(top_, std::memory_order_relaxed);
  } else if (bottom_ == limit_) {
    SetLimit(top_);
  }
  if (sleepers_ > 0) changed_.notify_all();
  if (std::exchange(is_watched_, true)) return;
  lock.unlock();
  invitation_ = Invite();
}

ForkPtr JobStack::FinishPop(size_t index) {
  const std::unique_lock lock = LockUnlessInherited();
  if (index < bottom_) {
    SetTop(index + 1);
    return Share(*jobs_[index]->state);
  }
  if (index == bottom_) missed_.store(missed_ + 1, std::memory_order_relaxed);
  SetLimit(std::min<size_t>(limit_, index));
  if (index >= states_) return nullptr;
  states_ = index;
  return ForkPtr(jobs_[index]->state);
}

void JobStack::PopStolen(size_t index) {
  const ForkPtr stacks_own(jobs_[index]->state);
  const std::unique_lock lock = LockUnlessInherited();
  SetTop(index);
  SetBottom(index);
  states_ = index;
  SetLimit(index);
}

void JobStack::Announce(ForkState& fork) {
  const std::unique_lock lock = Lock();
  fork.is_done = true;
  if (sleepers_ > 0) changed_.notify_all();
}

// Stops -----------------------------------------------------------------------

// For a fork of `region` at that index, or the work inside the forks below it.
StopState& JobStack::ParentOf(size_t index, Region& region) {
  if (index > 0 && jobs_[index - 1]->region == &region) {
    return *jobs_[index - 1]->state;
  }
  return region.OwnStop();
}

void JobStack::MakeStates(size_t count) {
  for (; states_ < count; ++states_) {
    Job& job = *jobs_[states_];
    job.state =
        new (std::nothrow) ForkState(ParentOf(states_, *job.region), job);
    if (job.state == nullptr) ThrowBadAlloc();
  }
}

StopState& JobStack::InnermostStop(Region& region) {
  const std::unique_lock lock = LockUnlessInherited();
  // An inner region may be asking for the stop of this one.
  size_t count = top_;
  while (count > region.base() && jobs_[count - 1]->region != &region) --count;
  SetLimit(
      std::max<size_t>(limit_, count));  // So that each pop frees its state.
  MakeStates(count);
  return ParentOf(count, region);
}

bool JobStack::IsStopped(Region& region) {
  if (pool_.is_inherited()) return true;
  const std::unique_lock lock = Lock();
  return states_ > region.base() ? jobs_[states_ - 1]->state->stop_requested()
                                 : region.IsStoppedAsAWhole();
}

void JobStack::StopFork(size_t index) {
  ForkPtr fork;
  if (const std::unique_lock lock = LockUnlessInherited(); index < states_) {
    fork = Share(*jobs_[index]->state);
  }
  if (fork != nullptr) fork->RequestStop();
}

// Thieves ---------------------------------------------------------------------

// We write `limit_` and then read `top_`; a pop does the opposite. FenceProcess
// puts a fence into both, so we see the pop, or it sees the new limit and waits
// for the lock.
void JobStack::ShareByForce() {
  const size_t old = limit_;
  const size_t wanted = std::max<size_t>(top_, old);
  SetLimit(wanted);
  if (!backend::FenceProcess()) {
    shares_all_ = true;
    return SetLimit(old);
  }
  SetLimit(std::clamp<size_t>(top_, old, wanted));
}

ForkPtr JobStack::TrySteal(JobStack& thief, const ForkState* unless_done) {
  if (!CanBeRobbed()) return nullptr;
  // If jobs have been short, it is quicker for the owner to run them.
  if (const uint32_t missed = missed_; missed != missed_at_last_theft_) {
    Hesitate();
    if (missed != missed_) return nullptr;
  }
  std::unique_lock lock = Lock();
  if (bottom_ == limit_ && CanBeRobbed()) {
    AskToShare();
    lock.unlock();
    // For about as long as the fence would take.
    for (int i = 0; i < 10 && bottom_ == limit_ && CanBeRobbed(); ++i)
      Hesitate();
    lock = Lock();
    if (bottom_ == limit_ && CanBeRobbed()) ShareByForce();
  }
  const size_t index = bottom_;
  if (index == limit_ || (unless_done != nullptr && unless_done->is_done) ||
      Catch([&] { MakeStates(index + 1); })) {
    return nullptr;
  }
  SetBottom(index + 1);
  missed_at_last_theft_ = missed_.load();
  // Ahead of need, since more thieves may follow.
  if (bottom_ == limit_) AskToShare();
  ForkState& fork = *jobs_[index]->state;
  fork.thief = thief.shared_from_this();
  return Share(fork);
}

void JobStack::Await(const ForkState& stolen, bool wants_jobs) {
  const auto is_over = [&] {
    return stolen.is_done || (wants_jobs && CanBeRobbed());
  };
  const auto sleep = [&](absl::Duration timeout) {
    std::unique_lock lock = Lock();
    ++sleepers_;
    const bool has_news = internal::Await(changed_, lock, is_over, timeout);
    --sleepers_;
    return has_news;
  };
  Block({.call = "a parallel call", .thread = owner_}, absl::InfiniteDuration(),
        sleep, {this}, [&](Resource) { return !stolen.is_done; });
}

// Workers come to steal by way of an ordinary task, so they treat the work as
// fairly as any other. While the stack has jobs, one such task is queued or
// running.
OwnedTask JobStack::Invite() {
  std::unique_ptr<FutureTask> task(NewCall<WithResult<FutureTask, void>>(
      [self = shared_from_this()] { self->Watch(); }));
  if (task != nullptr) {
    task->executor = &pool_;
    bool is_queued = has_outsider_ && pool_.TryAddQuietly(*task);
    if (is_queued) {
      late_wake_.Request(pool_, shared_from_this());
    } else {
      Catch([&] { is_queued = pool_.AddReady(*task).ok(); });
    }
    if (is_queued) return OwnedTask(task.release());
  }
  const std::unique_lock lock = Lock();
  is_watched_ = false;  // The owner can do it all.
  return nullptr;
}

void JobStack::WithdrawInvitation() {
  const OwnedTask task = std::move(invitation_);
  if (task == nullptr || task->is_inherited() ||
      backend::OtherThreadsWereKilled() || !task->TryDequeue()) {
    return;
  }
  task->DestroyCall();
  task->CompleteAlone();
  const std::unique_lock lock = Lock();
  is_watched_ = false;
}

void JobStack::InviteAgainOrRetire() {
  std::unique_lock lock = Lock();
  is_watched_ = CanBeRobbed();
  if (!is_watched_) return;
  lock.unlock();
  Invite();
}

// It stays for a moment, which spares a run of short loops from inviting each
// time.
void JobStack::Watch() {
  JobStack* own = nullptr;
  Catch([&] { own = &Own(pool_); });
  ForkPtr fork;
  const Clock::time_point end = Clock::now() + SpinPolicy::kMaxSpin;
  while (own != nullptr && own != this && (fork = TrySteal(*own)) == nullptr &&
         Clock::now() < end && !pool_.HasQueuedTasks() && SpinUntil([this] {
           Hesitate();
           return CanBeRobbed() || pool_.HasQueuedTasks();
         })) {
  }
  InviteAgainOrRetire();
  if (fork == nullptr) return;
  own->AskToShare();
  Region::RunStolen(*fork);
}

}  // namespace weft::internal
