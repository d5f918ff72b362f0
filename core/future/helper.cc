#include "weft/future/helper.h"

#include <cstddef>
#include <memory>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "weft/executor/loop_core.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/future/dependent.h"
#include "weft/synchronization_context.h"
#include "weft/thread/parker.h"
#include "weft/thread/spin.h"

namespace weft::internal {

absl::Status Helper::Await(Dependent& root) {
  if (Worker::Current() == nullptr && !LoopCore::CallerHasLoops() &&
      SynchronizationContext::Current() == nullptr) {
    return absl::OkStatus();
  }
  return std::make_shared<Helper>()->Run(root);
}

absl::Status Helper::Run(Dependent& root) {
  if (!root.Subscribe(*this)) return absl::OkStatus();
  const absl::Cleanup close = [&] { Close(root); };
  Add(root);
  while (const Pinned<Dependent> task = Next()) {
    if (absl::Status status = Visit(*task); !status.ok()) return status;
    if (root.is_inherited()) return root.Await(/*has_only_handle=*/false);
  }
  return absl::OkStatus();
}

absl::Status Helper::Visit(Dependent& task) {
  {
    const std::lock_guard lock(task.mutex_);
    if (task.NeedsCaller()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "weft: Get: ", task.Label(),
          " has to run on the caller's own loop; use co_await or Then"));
    }
    if (task.helper_.get() != this) task.helper_ = shared_from_this();
  }
  for (size_t i = 0; const Pinned<> input = task.PinInput(i); ++i) {
    if (input->is_done()) continue;
    if (!input->is_plain) {
      Add(static_cast<Dependent&>(*input));
    } else if (worker_ != nullptr) {
      absl::Status status = worker_->RunIfQueued(*input);
      if (!status.ok()) return status;
    }
  }
  return worker_ != nullptr ? worker_->RunIfQueued(task) : absl::OkStatus();
}

void Helper::Add(Dependent& task) {
  const std::lock_guard lock(mutex_);
  if (is_closed_ || task.is_in_helpers_list_) return;
  task.is_in_helpers_list_ = true;
  task.Pin();
  to_visit_.PushBack(&task);
  has_news_.store(true, std::memory_order_relaxed);
  changed_.notify_one();
}

FutureTask* Helper::OnReady(FutureTask& /*root*/) {
  const std::lock_guard lock(mutex_);
  is_root_done_ = true;
  has_news_.store(true, std::memory_order_relaxed);
  changed_.notify_one();
  return nullptr;
}

Pinned<Dependent> Helper::Next() {
  FinishPutOffCompletions();
  SpinUntil([this] { return has_news_.load(std::memory_order_relaxed); });
  std::unique_lock lock(mutex_);
  internal::Await(changed_, lock,
                  [this] { return is_root_done_ || !to_visit_.empty(); });
  return is_root_done_ ? nullptr : Pop();
}

Pinned<Dependent> Helper::Pop() {
  Dependent* const task = to_visit_.PopFront();
  if (task != nullptr) task->is_in_helpers_list_ = false;
  has_news_.store(!to_visit_.empty(), std::memory_order_relaxed);
  return Pinned<Dependent>(task);
}

void Helper::Close(Dependent& root) {
  if (root.is_inherited()) return;
  const bool is_told = !root.Unsubscribe(*this);
  std::unique_lock lock(mutex_);
  if (is_told) {
    lock.unlock();
    FinishPutOffCompletions();
    lock.lock();
    internal::Await(changed_, lock, [this] { return is_root_done_; });
  }
  is_closed_ = true;
  while (Pinned<Dependent> task = Pop()) {
    lock.unlock();
    task = nullptr;
    lock.lock();
  }
}

}  // namespace weft::internal
