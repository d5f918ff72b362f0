#include "weft/run_loop.h"

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <source_location>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weft/base/leak.h"
#include "weft/context/thread_context.h"
#include "weft/executor/block_cache.h"
#include "weft/executor/queue_lock.h"
#include "weft/options.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread.h"
#include "weft/thread/event.h"
#include "weft/thread/spin.h"
#include "weft/thread/thread_state.h"

namespace weft {

using internal::ThreadContext;
using internal::ThreadState;

class RunLoop::Core : public internal::ForkWitness {
 public:
  explicit Core(RunLoop& loop) : loop_(&loop) {}
  ~Core() { internal::TrimBlockCache(); }

  bool BelongsToCaller() const {
    const ThreadState* const caller = ThreadState::Current();
    return caller != nullptr && caller->identity().id() == owner_;
  }

  absl::Status Post(absl::AnyInvocable<void() &&>&& work, bool is_sent) {
    if (!work) return absl::InvalidArgumentError("weft: Post: empty work");
    if (is_inherited()) return InheritedError();
    internal::Snapshot context = ThreadContext::Capture();
    const internal::QueueLock lock(mutex_);
    if (is_stopped_) {
      return absl::FailedPreconditionError("weft: Post: the loop has stopped");
    }
    if (NoticeEndedThread() || (is_sent && backend::OtherThreadsWereKilled())) {
      return absl::FailedPreconditionError(
          "weft: Post: the loop's thread has ended");
    }
    posted_.emplace_back(std::move(work), std::move(context), is_sent);
    arrivals_.Add();
    if (posted_.size() == 1) Announce();
    return absl::OkStatus();
  }

  void AwaitSent(internal::Event& is_over) {
    while (!is_over.WaitFor(kLookForThreadEvery)) {
      const std::lock_guard lock(mutex_);
      if (NoticeEndedThread()) return;
    }
  }

  void Stop() {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
    Announce();
  }

  // Makes the caller the loop's thread, and counts a Run that must follow.
  absl::Status Claim() {
    if (is_inherited()) return InheritedError();
    ThreadState& caller = ThreadState::CurrentOrDie();
    const std::lock_guard lock(mutex_);
    if (owner_ != 0 && owner_ != caller.identity().id()) {
      return absl::FailedPreconditionError(
          "weft: RunLoop: it belongs to another thread");
    }
    owner_ = caller.identity().id();
    owner_state_ = caller.Share();
    NoticeEndedThread();  // We may be in a thread_local's destructor.
    ++runs_;
    return absl::OkStatus();
  }

  // Once no other thread is running the loop, claims it whoever had it.
  void TakeOver() {
    if (!BelongsToCaller()) {
      std::unique_lock lock(mutex_);
      const auto is_unused = [this] {
        NoticeEndedThread();
        return runs_ == 0;
      };
      while (!internal::Await(changed_, lock, is_unused, kLookForThreadEvery)) {
      }
      owner_ = 0;
    }
    Claim().IgnoreError();
  }

  // Once the OS has killed the other threads, forgets them, so that the caller
  // can run what they posted. Returns false if one of them holds the lock.
  bool ForgetKilledThreads() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) return false;
    std::construct_at(&changed_);
    for (std::vector<Item>* const items : {&batch_, &posted_}) {
      for (Item& item : *items) {
        // Destroying it would try to wake its sender.
        if (item.is_sent) std::construct_at(&item.work);
      }
    }
    if (!BelongsToCaller()) runs_ = 0;
    return true;
  }

  void Run(bool waits) {
    const absl::Cleanup end_run = [this] {
      const std::lock_guard lock(mutex_);
      --runs_;
      changed_.notify_all();
    };
    ThreadContext& thread = ThreadContext::Current();
    const absl::Cleanup restore = [previous = SetCurrent(loop_)] {
      SetCurrent(previous);
    };
    // Work may run the loop again. So the position is a member, and an item is
    // emptied before any of its code runs.
    while (next_ < batch_.size() || Refill(waits)) {
      Item& item = batch_[next_++];
      absl::AnyInvocable<void() &&> work = std::move(item.work);
      if (!work) {
        const internal::Snapshot dropped = std::move(item.context);
        continue;
      }
      thread.Push(std::move(item.context));
      const absl::Cleanup pop = [&] {
        work = nullptr;
        internal::ContextMap values = thread.Pop();
        const bool is_next_too =
            next_ < batch_.size() && batch_[next_].context.values == values;
        if (is_next_too) {
          spent_.Keep(std::move(values));
        } else {
          spent_.Release();
        }
      };
      std::move(work)();
    }
  }

 private:
  struct Item {
    absl::AnyInvocable<void() &&> work;
    internal::Snapshot context;
    bool is_sent;
  };

  // A thread that leaves by the OS's exit call tells nobody.
  static constexpr absl::Duration kLookForThreadEvery = absl::Milliseconds(50);

  static absl::Status InheritedError() {
    return absl::FailedPreconditionError(
        "weft: RunLoop: fork left its thread in the parent process");
  }

  // Needs the lock. Returns true once the loop's thread has ended, having
  // dropped
  // the work of each Send. Every later run comes here first, so `batch_` is not
  // in use.
  bool NoticeEndedThread() {
    if (has_ended_) return true;
    if (owner_state_ == nullptr || !owner_state_->lifecycle().has_finished())
      return false;
    for (std::vector<Item>* const items : {&batch_, &posted_}) {
      for (Item& item : *items) {
        if (item.is_sent) item.work = nullptr;
      }
    }
    runs_ = 0;  // Its frames may not have been unwound.
    has_ended_ = true;
    return true;
  }

  void Announce() {
    has_news_.store(true, std::memory_order_relaxed);
    changed_.notify_all();
  }

  // Takes all that has been posted, so that the lock is met once per batch.
  bool Refill(bool waits) {
    const bool is_streaming = batch_.size() > 1;
    batch_.clear();
    if (batch_.capacity() > internal::kMaxKeptSlots) batch_.shrink_to_fit();
    next_ = 0;
    if (waits) {
      if (is_streaming) internal::Linger(arrivals_);
      internal::SpinUntil(
          [this] { return has_news_.load(std::memory_order_relaxed); });
    }
    std::unique_lock lock(mutex_);
    internal::Await(changed_, lock,
                    [&] { return !waits || !posted_.empty() || is_stopped_; });
    batch_.swap(posted_);
    has_news_.store(is_stopped_, std::memory_order_relaxed);
    return !batch_.empty();
  }

  RunLoop* const loop_;
  std::atomic<uint64_t> owner_ = 0;  // A thread's id; written under the lock.

  alignas(64) std::mutex mutex_;  // Guards this group of fields.
  std::condition_variable changed_;
  std::vector<Item> posted_;
  bool is_stopped_ = false;
  bool has_ended_ = false;
  int runs_ = 0;
  internal::ThreadPtr owner_state_;
  std::atomic<bool> has_news_ = false;  // A hint; the lock orders the data.
  internal::Arrivals arrivals_;

  // The loop's thread's alone.
  alignas(64) std::vector<Item> batch_;
  size_t next_ = 0;
  internal::SpentContexts spent_;
};

RunLoop::RunLoop() : core_(std::make_shared<Core>(*this)) {}

RunLoop::~RunLoop() {
  if (core_->is_inherited() ||
      (backend::OtherThreadsWereKilled() && !core_->ForgetKilledThreads())) {
    internal::Leak(std::move(core_));  // Its lock may be held for good.
    return;
  }
  core_->Stop();
  core_->TakeOver();
  core_->Run(/*waits=*/false);
  if (Current() == this) SetCurrent(nullptr);
}

absl::Status RunLoop::Post(absl::AnyInvocable<void() &&> work) {
  return core_->Post(std::move(work), /*is_sent=*/false);
}

absl::Status RunLoop::PostForSend(absl::AnyInvocable<void() &&> work,
                                  internal::Event& is_over) {
  const std::shared_ptr<Core> core = core_;
  absl::Status status = core->Post(std::move(work), /*is_sent=*/true);
  if (status.ok()) core->AwaitSent(is_over);
  return status;
}

absl::Status RunLoop::Run() { return Drive(/*waits=*/true); }

absl::Status RunLoop::RunUntilIdle() { return Drive(/*waits=*/false); }

absl::Status RunLoop::Drive(bool waits) {
  const std::shared_ptr<Core> core = core_;
  absl::Status status = core->Claim();
  if (status.ok()) core->Run(waits);
  return status;
}

absl::Status RunLoop::Start(Options options, std::source_location where) {
  options.flow_context = false;
  options.on_exception = OnException::kTerminate;
  options.on_start = [this, first = std::move(options.on_start)] {
    const absl::Status status = first ? first() : absl::OkStatus();
    return status.ok() ? core_->Claim() : status;
  };
  // Work that is queued already may destroy the loop, so it waits for us.
  const auto is_stored = std::make_shared<internal::Event>();
  const auto run = [core = core_, is_stored] {
    is_stored->Wait();
    core->Run(/*waits=*/true);
  };
  absl::StatusOr<Thread<>> thread =
      UnstartedThread(std::move(options), run, where).Start();
  if (!thread.ok()) return thread.status();
  thread_ = *std::move(thread);
  is_stored->Set();
  return absl::OkStatus();
}

void RunLoop::Stop() {
  if (!core_->is_inherited()) core_->Stop();
}

bool RunLoop::RunsOnCaller() const { return core_->BelongsToCaller(); }

}  // namespace weft
