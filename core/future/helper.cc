#include "weft/future/helper.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/executor/loop_core.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/future/dependent.h"
#include "weft/synchronization_context.h"
#include "weft/thread/parker.h"
#include "weft/thread/spin.h"
#include "weft/thread/thread_state.h"
#include "weft/thread/untimed_wait.h"

namespace weft::internal {

// For a task to visit, or for the root.
class Helper::Wait final : public UntimedWait {
 public:
  Wait(Helper& helper, Dependent& root)
      : UntimedWait({.call = "Get", .task = root.name()}, InCycle::kFails),
        helper_(helper),
        root_(root) {}

 private:
  bool Sleep(absl::Duration timeout) override {
    std::unique_lock lock(helper_.mutex_);
    helper_.wants_news_ =
        helper_.is_needed_ || timeout == absl::InfiniteDuration();
    const auto is_over = [this] {
      return helper_.is_root_done_ ||
             (helper_.wants_news_ && !helper_.to_visit_.empty());
    };
    internal::Await(
        helper_.changed_, lock, [&] { return is_over() || is_interrupted_; },
        timeout);
    helper_.wants_news_ = false;
    // Another wait on the cycle may be counting on this one to fail.
    return helper_.is_root_done_ ||
           (!is_interrupted_ && !helper_.to_visit_.empty());
  }
  void Interrupt() override {
    const std::lock_guard lock(helper_.mutex_);
    is_interrupted_ = true;
    helper_.changed_.notify_one();
  }

  // Each task of the tree that has not ended, and the executors that must run
  // them.
  void ListNeeds(std::vector<Resource>& resources) override {
    const Executor* const own =
        helper_.worker_ != nullptr ? &helper_.worker_->scheduler() : nullptr;
    tasks_.push_back({Pin<FutureTask>(root_)});
    for (size_t next = 0; next < tasks_.size(); ++next) {
      FutureTask& task = *tasks_[next].task;
      const bool may_be_dropped = tasks_[next].may_be_dropped;
      resources.push_back(task.name().identity);
      if (task.executor != nullptr && task.executor != own && !may_be_dropped) {
        by_executor_[task.executor].push_back(&task);
      }
      if (task.is_plain) continue;
      auto& dependent = static_cast<Dependent&>(task);
      for (size_t i = 0; Pinned<> input = dependent.PinInput(i); ++i) {
        if (input->is_done()) continue;
        tasks_.push_back(
            {std::move(input), may_be_dropped || dependent.DropsInputs()});
      }
    }
    for (const auto& [executor, tasks] : by_executor_)
      resources.push_back(executor);
  }
  bool StillNeeds(Resource resource) const override {
    const auto place = by_executor_.find(resource);
    return place == by_executor_.end() ||
           std::ranges::any_of(place->second, &FutureTask::NeedsExecutor);
  }

  struct Needed {
    Pinned<> task;  // So that its address is not used again.
    bool may_be_dropped = false;
  };

  Helper& helper_;
  Dependent& root_;
  bool is_interrupted_ = false;  // Guarded by the helper's lock.
  std::vector<Needed> tasks_;
  std::map<Resource, std::vector<const FutureTask*>> by_executor_;
};

bool Helper::CallerRunsTasks() {
  return Worker::Current() != nullptr || LoopCore::CallerHasLoops() ||
         SynchronizationContext::Current() != nullptr;
}

absl::Status Helper::Await(Dependent& root) {
  if (!CallerRunsTasks()) {
    ThreadState* const thread = ThreadState::Current();
    if (thread == nullptr || !thread->result().has_body())
      return absl::OkStatus();
    // Most waits are over by then, and need no visits.
    const WaitNote note({.call = "Get", .task = root.name()});
    if (root.WaitFor(UntimedWait::kPatience)) return absl::OkStatus();
  }
  return std::make_shared<Helper>()->Run(root);
}

absl::Status Helper::Run(Dependent& root) {
  if (!root.Subscribe(*this)) return absl::OkStatus();
  const absl::Cleanup close = [&] { Close(root); };
  Add(root);
  absl::Status deadlock;
  while (const Pinned<Dependent> task = Next(root, deadlock)) {
    if (absl::Status status = Visit(*task); !status.ok()) return status;
    if (root.is_inherited()) return root.Await(/*has_only_handle=*/false);
  }
  return deadlock;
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
  if (wants_news_) changed_.notify_one();
}

FutureTask* Helper::OnReady(FutureTask& /*root*/) {
  const std::lock_guard lock(mutex_);
  is_root_done_ = true;
  has_news_.store(true, std::memory_order_relaxed);
  changed_.notify_one();
  return nullptr;
}

Pinned<Dependent> Helper::Next(Dependent& root, absl::Status& failure) {
  FinishPutOffCompletions();
  const auto has_news = [this] {
    return has_news_.load(std::memory_order_relaxed);
  };
  if (!(is_needed_ ? SpinUntil(has_news) : has_news()))
    failure = Wait(*this, root).Run();
  const std::lock_guard lock(mutex_);
  return is_root_done_ || !failure.ok() ? nullptr : Pop();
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
