#include "weft/executor/loop_core.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "weft/binding/call.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/executor/shared_queue.h"
#include "weft/executor/task.h"
#include "weft/executor/task_wait.h"
#include "weft/seam/process_exit.h"
#include "weft/thread/observer.h"
#include "weft/thread/parker.h"
#include "weft/thread/thread_state.h"
#include "weft/thread/untimed_wait.h"

namespace weft::internal {
namespace {

// The loops that one thread has claimed.
struct ClaimedLoops final : ThreadData {
  void Tell(void (LoopCore::*event)()) {
    // By index, since a destructor that runs meanwhile may claim another.
    for (size_t i = 0; i < loops.size(); ++i) {
      const std::shared_ptr<Executor> loop = loops[i].lock();
      if (loop != nullptr && !loop->is_inherited()) {
        (static_cast<LoopCore&>(*loop).*event)();
      }
    }
  }

  std::vector<std::weak_ptr<Executor>> loops;
};

class LoopObserver final : public ThreadObserver {
 public:
  constexpr LoopObserver() : ThreadObserver(Stage::kMemory) {}

 private:
  void OnBodyEnd(ThreadData& data) override {
    static_cast<ClaimedLoops&>(data).Tell(&LoopCore::OnBodyEnd);
  }
  void OnExit(ThreadData& data) override {
    static_cast<ClaimedLoops&>(data).Tell(&LoopCore::OnThreadEnd);
  }
  void ListHoldings(ThreadData& data, std::vector<Holding>& holdings) override {
    for (const std::weak_ptr<Executor>& claimed :
         static_cast<ClaimedLoops&>(data).loops) {
      const std::shared_ptr<Executor> loop = claimed.lock();
      if (loop != nullptr) static_cast<LoopCore&>(*loop).ListHoldings(holdings);
    }
  }
};
constinit LoopObserver observer;

// Work that has started cannot be withdrawn. The loop's thread then holds it.
class SendWait final : public TaskWait {
 public:
  using TaskWait::TaskWait;

 private:
  InCycle WhatItMayDo(const WaitGraph& graph) const override {
    return graph.IsHeld(task()) ? InCycle::kWaits : InCycle::kFails;
  }
};

absl::Status InheritedError() {
  return absl::FailedPreconditionError(
      "weft: RunLoop: fork left its thread in the parent process");
}

absl::Status EndedError() {
  return absl::FailedPreconditionError("weft: RunLoop: its thread has ended");
}

absl::Status NoMemoryError() {
  return absl::ResourceExhaustedError("weft: RunLoop: no memory for the work");
}

}  // namespace

LoopCore::LoopCore(SynchronizationContext& loop)
    : Executor(/*workers=*/1, /*are_asleep=*/false),
      loop_(&loop),
      copy_(&observer) {}

void LoopCore::CheckCopy() const { copy_.Check(&observer, "RunLoop"); }

bool LoopCore::CallerHasLoops() {
  return ObservedThread::Find<ClaimedLoops>(observer) != nullptr;
}

bool LoopCore::BelongsToCaller() const {
  CheckCopy();
  const ThreadState* const caller = ThreadState::Current();
  return caller != nullptr && caller->identity().id() == owner_;
}

void LoopCore::ListHoldings(std::vector<Holding>& holdings) const {
  if (is_inherited() || !BelongsToCaller()) return;
  holdings.push_back({static_cast<const Executor*>(this)});
  if (runner_.is_in_scope()) holdings.push_back({any_worker()});
  runner_.ListHoldings(holdings);
}

std::optional<ExecutorFacts> LoopCore::Describe() const {
  const uint64_t done = done_.get();  // First, so that it cannot pass `begun_`.
  const ExecutorFacts facts = {.is_loop = true,
                               .thread = owner_,
                               .running = begun_.get() > done ? 1U : 0U,
                               .queued = shared_queue().size(),
                               .done = done};
  if (HasOtherWork() && facts.running == 0) return std::nullopt;
  return facts;
}

// Adding ----------------------------------------------------------------------

absl::Status LoopCore::Add(Task& task) {
  switch (Push(task)) {
    case SharedQueue::Outcome::kAdded:
      return absl::OkStatus();
    case SharedQueue::Outcome::kClosed:
      return absl::FailedPreconditionError("weft: RunLoop: it has stopped");
    default:
      return NoMemoryError();
  }
}

absl::Status LoopCore::AddReady(Task& task) {
  if (is_inherited()) return InheritedError();
  if (has_ended_ && !shared_queue().is_closed()) return EndedError();
  return Add(task);
}

bool LoopCore::Remove(FutureTask& task) {
  if (!shared_queue().Remove(task)) return false;
  if (HasOtherWork()) WakeIfNeeded();
  return true;
}

absl::Status LoopCore::Post(Task* task) {
  std::unique_ptr<Task> owned(task);
  if (task == nullptr) return NoMemoryError();
  if (task->is_empty()) {
    return absl::InvalidArgumentError("weft: Post: empty work");
  }
  ThreadContext::CaptureInto(task->context);
  absl::Status status = AddReady(*task);
  if (status.ok()) owned.release();  // NOLINT(bugprone-unused-return-value)
  return status;
}

absl::Status LoopCore::Send(absl::FunctionRef<void()> work,
                            std::source_location where) {
  if (is_inherited()) return InheritedError();
  if (backend::OtherThreadsWereKilled()) return EndedError();
  const std::unique_ptr<FutureTask> task(
      NewCall<WithResult<FutureTask, void>>(work));
  if (task == nullptr) return NoMemoryError();
  ThreadContext::CaptureInto(task->context);

  task->where = where;

  Sender sender = {*task};
  std::unique_lock lock(mutex_);
  if (refuses_sends_ && !shared_queue().is_closed()) return EndedError();
  if (absl::Status status = Add(*task); !status.ok()) return status;
  senders_.PushBack(&sender);
  lock.unlock();

  FinishPutOffCompletions();
  absl::Status status;
  do {
    status = SendWait(*task, {.call = "Send", .thread = owner_}, this,
                      InCycle::kFails)
                 .Run();
  } while (!status.ok() && !Remove(*task));
  lock.lock();
  if (!refuses_sends_) senders_.Remove(&sender);
  lock.unlock();
  if (!status.ok()) return status;
  return task->Drop().Deliver();  // A propagator may have thrown.
}

void LoopCore::Stop() {
  if (is_inherited()) return;
  // The loop's thread may see the stop and have us destroyed.
  const std::shared_ptr<Executor> self = shared_from_this();
  timers().Flush();  // Those that are due count as accepted.
  shared_queue().Close();
  WakeIfNeeded();
  timers().Close();
}

// Running ---------------------------------------------------------------------

bool LoopCore::AddToCallersLoops() {
  auto* const claimed = ObservedThread::FindOrMake<ClaimedLoops>(observer);
  if (claimed == nullptr) return false;
  std::erase_if(claimed->loops,
                [](const auto& loop) { return loop.expired(); });
  claimed->loops.push_back(weak_from_this());
  return true;
}

absl::Status LoopCore::Claim() {
  if (is_inherited()) return InheritedError();
  const ThreadState& caller = ThreadState::CurrentOrDie();
  if (owner_ == 0 && !AddToCallersLoops()) return NoMemoryError();
  const std::lock_guard lock(mutex_);
  if (owner_ != 0 && !BelongsToCaller()) {
    return absl::FailedPreconditionError(
        "weft: RunLoop: it belongs to another thread");
  }
  owner_ = caller.identity().id();
  ++runs_;
  // We may be in a thread_local's destructor.
  if (caller.lifecycle().has_finished()) {
    has_ended_ = true;
    RefuseSends();
  }
  return absl::OkStatus();
}

bool LoopCore::TakeOver() {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!backend::OtherThreadsWereKilled()) {
    // So that a deadlock in the work that is left can be seen.
    if (!HasOtherWork() && !BelongsToCaller())
      Catch([this] { AddToCallersLoops(); });
    const auto is_free = [this] { return runs_ == 0 || BelongsToCaller(); };
    const auto sleep = [&](absl::Duration timeout) {
      std::unique_lock own(mutex_);
      return Await(run_ended_, own, is_free, timeout);
    };
    for (lock.lock(); !is_free(); lock.lock()) {
      lock.unlock();
      Block({.call = "~RunLoop", .thread = owner_}, absl::InfiniteDuration(),
            sleep, {any_worker()}, [](Resource) { return true; });
    }
  } else if (!lock.try_lock() || senders_.front() != nullptr) {
    return false;  // A killed thread holds the lock, or was in Send.
  }
  owner_ = ThreadState::CurrentOrDie().identity().id();
  ++runs_;
  return true;
}

absl::Status LoopCore::Run(bool waits) {
  const absl::Cleanup end_run = [this] {
    if (is_inherited() || backend::OtherThreadsWereKilled()) return;
    const std::lock_guard lock(mutex_);
    if (--runs_ == 0) run_ended_.notify_all();
  };
  runner_.UseCaller();
  runner_.context().MakeRoomToPush();  // Before a task is ours to lose.
  const TaskRunner::Scope scope(runner_);
  SynchronizationContext*& current =
      runner_.context().bound().synchronization_context;
  const absl::Cleanup restore = [&, previous = std::exchange(current, loop_)] {
    runner_.context().ReleaseSpare();
    current = previous;
  };
  if (!waits) timers().Flush();
  SharedQueue& queue = shared_queue();
  const ContextNode* kept = nullptr;
  // In the child of a fork, the queue holds the parent's work.
  while (!is_inherited()) {
    if (Task* const task = queue.Pop(kept)) {
      kept = RunTask(*task);
    } else if (kept != nullptr) {
      kept = nullptr;
      runner_.context().ReleaseSpare();
    } else if ((waits && !queue.is_closed()) ||
               (queue.head() != queue.tail() &&
                !backend::OtherThreadsWereKilled())) {
      AwaitWork(0);
    } else {
      if (queue.has_spare_blocks()) queue.FreeSpareBlocks();
      return absl::OkStatus();
    }
  }
  return InheritedError();
}

const ContextNode* LoopCore::RunTask(Task& task) {
  const ContextNode* kept = nullptr;
  runner_.Begin(task);
  begun_.set(begun_.get() + 1);
  {
    // Also if the work throws.
    const absl::Cleanup end = [&] {
      kept = runner_.EndCall(task);
      runner_.Leave(task);
      done_.set(done_.get() + 1);
      TaskRunner::Retire(task);
    };
    runner_.Invoke(task);
  }
  return kept;
}

// The thread's end
// --------------------------------------------------------------

void LoopCore::RefuseSends() {
  refuses_sends_ = true;
  while (const Sender* const sender = senders_.PopFront()) {
    if (shared_queue().Remove(sender->task)) sender->task.Complete();
  }
}

// Now, because what the thread does next may be to wait for a sender.
void LoopCore::OnBodyEnd() {
  std::unique_lock lock(mutex_);
  if (!BelongsToCaller()) return;
  RefuseSends();
  if (runs_ == 0) return;
  // The OS's exit call has left Run without unwinding it.
  lock.unlock();
  runner_.AbortAll("a loop's work");
  lock.lock();
  runs_ = 0;
  run_ended_.notify_all();
}

void LoopCore::OnThreadEnd() {
  OnBodyEnd();  // The loop may have been claimed since.
  if (!BelongsToCaller()) return;
  has_ended_ = true;
  timers().Close();
}

}  // namespace weft::internal
