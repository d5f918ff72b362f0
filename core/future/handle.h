// A Future's hold on its task.
//
// One thread at a time uses it, except that others may call RequestStop, even
// while that thread is in Collect. Collect usually frees the task. But if a
// stopper may be between reading `stoppable_` and pinning what it read, the
// handle keeps the task's memory instead.

#ifndef WEFT_CORE_FUTURE_HANDLE_H_
#define WEFT_CORE_FUTURE_HANDLE_H_

#include <atomic>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "weft/binding/result.h"
#include "weft/executor/task.h"
#include "weft/future/dependent.h"

namespace weft::internal {

class FutureHandle {
 public:
  FutureHandle() = default;
  FutureHandle(FutureHandle&& other) noexcept { Reset(other.Release()); }
  FutureHandle& operator=(FutureHandle&& other) noexcept {
    Reset(other.Release());
    return *this;
  }

  // Null if there is none, and during Collect.
  FutureTask* get() const { return task_.get(); }

  void Reset(OwnedTask task) {
    stoppable_.store(task.get(), std::memory_order_release);
    task_ = std::move(task);
  }
  OwnedTask Release() {
    stoppable_.store(nullptr, std::memory_order_relaxed);
    return std::move(task_);
  }

  // Waits, and takes the result. If the wait fails or throws, it keeps the
  // task.
  template <typename R>
  ABSL_ATTRIBUTE_ALWAYS_INLINE JoinResult<R> Collect() {
    OwnedTask task = std::move(task_);
    absl::Cleanup put_back = [&] { Reset(std::move(task)); };
    if (absl::Status status = task->Await(/*has_only_handle=*/true);
        !status.ok()) {
      return status;
    }
    std::move(put_back).Cancel();
    // A task that ran inline may have assigned another to the Future.
    if (task_ == nullptr) stoppable_ = nullptr;
    if (stoppers_ != 0) kept_ = internal::Pin(*task);
    const Pinned<> done(task.release());
    return internal::TakeResult<R>(*done);
  }

  bool RequestStop() {
    if (stoppable_ == nullptr) return false;
    ++stoppers_;
    FutureTask* const task = stoppable_;
    const Pinned<> pinned = task != nullptr ? internal::Pin(*task) : nullptr;
    --stoppers_;
    return task != nullptr && internal::RequestStop(*task);
  }

 private:
  OwnedTask task_;
  std::atomic<FutureTask*> stoppable_ = nullptr;
  std::atomic<int> stoppers_ = 0;
  Pinned<> kept_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_HANDLE_H_
