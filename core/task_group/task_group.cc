#include "weft/task_group.h"

#include <memory>
#include <new>
#include <source_location>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/leak.h"
#include "weft/binding/exceptions.h"
#include "weft/executor/deadline.h"
#include "weft/executor/task.h"
#include "weft/executor/workers.h"
#include "weft/group/group_core.h"
#include "weft/group_options.h"
#include "weft/seam/process_exit.h"
#include "weft/stop/current_stop.h"
#include "weft/task_group/group_task.h"
#include "weft/task_group/task_members.h"
#include "weft/thread_pool.h"

namespace weft {
namespace {

// Then the group's lock may be held by a thread that no longer exists.
bool WorkersAreGone(const internal::TaskMembers& group) {
  return group.is_inherited() || backend::OtherThreadsWereKilled();
}

absl::Status GoneError() {
  return absl::FailedPreconditionError(
      "weft: TaskGroup: its pool's workers are not in this process");
}

}  // namespace

TaskGroup::TaskGroup(ThreadPool& pool) : TaskGroup(pool, {}) {}

TaskGroup::TaskGroup(ThreadPool& pool, const GroupOptions& options)
    : pool_(pool),
      core_(new(std::nothrow) internal::TaskMembers(
          pool.workers_->scheduler(), pool.workers_->size(),
          options.stop.has_value() ? nullptr : &internal::CurrentStop(),
          internal::GroupLimit::New(options))) {
  if (core_ == nullptr) internal::ThrowBadAlloc();
}

TaskGroup::~TaskGroup() {
  if (WorkersAreGone(*core_)) {
    internal::Leak(std::move(core_));
  } else {
    core_->StopAndDrain();
  }
}

absl::Status TaskGroup::Add(internal::GroupTask* task,
                            const internal::Deadline& deadline,
                            std::source_location where) {
  absl::Status status =
      core_->is_inherited() ? GoneError() : CheckNewTask(task);
  if (!status.ok()) {
    delete task;
    return status;
  }
  task->where = where;
  return core_->Add(*task, [&](internal::StopState& stop) {
    internal::Deadline or_stop = deadline;
    or_stop.stop = &stop;
    return pool_.Add(task, or_stop);
  });
}

void TaskGroup::RequestStop() {
  if (!WorkersAreGone(*core_)) core_->RequestStop();
}

bool TaskGroup::stop_requested() const {
  return WorkersAreGone(*core_) || core_->stop_requested();
}

bool TaskGroup::WaitFor(absl::Duration timeout) {
  return WorkersAreGone(*core_) || core_->Drain(timeout);
}

absl::Status TaskGroup::Join() {
  WaitFor(absl::InfiniteDuration());
  if (WorkersAreGone(*core_)) return GoneError();
  if (!core_->is_empty() && core_->HasCaller()) {
    return absl::FailedPreconditionError(
        "weft: TaskGroup::Join: a task cannot join its own group");
  }
  return core_->Reset().Deliver();
}

}  // namespace weft
