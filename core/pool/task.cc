#include "weft/pool/task.h"

#include <atomic>
#include <cstddef>
#include <new>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/internal/exceptions.h"
#include "weft/internal/outcome.h"
#include "weft/internal/registry.h"
#include "weft/internal/spin.h"
#include "weft/internal/thread_state.h"
#include "weft/pool/scheduler.h"
#include "weft/pool/worker.h"

namespace weft::internal {

void* Task::operator new(size_t size, const std::nothrow_t&) noexcept {
  PoolThread* const thread = ThreadState::Attach<PoolThread>();
  return thread != nullptr ? thread->blocks.Allocate(size) : nullptr;
}

void Task::operator delete(void* block, size_t size) {
  if (PoolThread* const thread = ThreadState::Attached<PoolThread>()) {
    thread->blocks.Free(block, size);
  } else {
    ::operator delete(block);
  }
}

void Task::operator delete(void* block, const std::nothrow_t&) {
  ::operator delete(block);
}

std::stop_token Task::stop_token() {
  return Worker::Current()->scheduler().stop_token();
}

bool FutureTask::is_done() const {
  // Acquire: pairs with Complete, which follows the writing of the result.
  return (flags_.load(std::memory_order_acquire) & kIsDone) != 0;
}

bool FutureTask::is_lost() const {
  return generation != Registry::generation() && !is_done();
}

void FutureTask::Complete() {
  // One word holds both flags, so either we see the sleeper or it sees us done.
  if (flags_.fetch_or(kIsDone, std::memory_order_release) & kHasSleeper) {
    const absl::MutexLock wake(&mutex_);
  }
}

void FutureTask::Release() {
  // Acquire-release: the last holder's clean-up follows the other's use.
  if (holds_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (exception) TerminateWith(std::move(exception));
  if (const absl::Status lost = DropResult(); !lost.ok()) {
    LogUncollected("a pool's task", lost);
  }
  delete this;
}

bool FutureTask::WaitFor(absl::Duration timeout) {
  const auto done = [this] { return is_done(); };
  if (done() || is_lost()) return true;
  if (timeout <= absl::ZeroDuration()) return false;
  if (SpinUntil(done)) return true;
  const backend::NoCancellation no_cancellation;
  const absl::MutexLock lock(&mutex_);
  flags_.fetch_or(kHasSleeper, std::memory_order_relaxed);
  return mutex_.AwaitWithTimeout(absl::Condition(&done), timeout);
}

absl::Status FutureTask::Collect() {
  if (is_lost()) {
    return absl::FailedPreconditionError(
        "weft: Get: the task was lost in fork");
  }
  if (Worker* const worker = Worker::Current();
      worker != nullptr && &worker->scheduler() == scheduler && !is_done() &&
      !worker->RunInline(*this)) {
    return absl::FailedPreconditionError(
        "weft: Get: a task cannot wait for itself");
  }
  WaitFor(absl::InfiniteDuration());
  if (exception) Rethrow(std::exchange(exception, nullptr));
  if (has_result()) return absl::OkStatus();
  return absl::AbortedError("weft: Get: the task ended without returning");
}

}  // namespace weft::internal
