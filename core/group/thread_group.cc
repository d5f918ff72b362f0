#include "weft/thread_group.h"

#include <memory>
#include <source_location>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/leak.h"
#include "weft/group/thread_members.h"
#include "weft/options.h"
#include "weft/seam/process_exit.h"
#include "weft/thread/owner.h"

namespace weft {
namespace {

// Then the group's lock may be held by a thread that no longer exists.
bool ThreadsAreGone(const internal::ThreadMembers& group) {
  return group.is_inherited() || backend::OtherThreadsWereKilled();
}

absl::Status InheritedError() {
  return absl::FailedPreconditionError(
      "weft: ThreadGroup: fork left its threads in the parent process");
}

}  // namespace

ThreadGroup::ThreadGroup()
    : core_(std::make_shared<internal::ThreadMembers>()) {}

ThreadGroup::~ThreadGroup() {
  if (ThreadsAreGone(*core_)) {
    if (!core_->is_inherited()) core_->ReportUncollected();
    internal::Leak(std::move(core_));
    return;
  }
  core_->RequestStop();
  core_->DetachCaller();
  core_->Drain(absl::InfiniteDuration());
}

absl::Status ThreadGroup::Add(internal::Owner member, Options& options,
                              std::source_location where) {
  if (core_->is_inherited()) return InheritedError();
  if (!member.has_thread()) return member.Start(options, where);  // Says why.
  return core_->Start(member, options, where);
}

void ThreadGroup::RequestStop() {
  if (!ThreadsAreGone(*core_)) core_->RequestStop();
}

bool ThreadGroup::stop_requested() const {
  return ThreadsAreGone(*core_) || core_->stop_requested();
}

bool ThreadGroup::WaitFor(absl::Duration timeout) {
  return ThreadsAreGone(*core_) || core_->HasCaller() || core_->Drain(timeout);
}

absl::Status ThreadGroup::Join() {
  if (core_->is_inherited()) return InheritedError();
  if (ThreadsAreGone(*core_)) return core_->TakeFailureAfterKill().Deliver();
  if (core_->HasCaller()) {
    return absl::FailedPreconditionError(
        "weft: ThreadGroup::Join: a member cannot join its own group");
  }
  core_->Drain(absl::InfiniteDuration());
  return core_->Reset().Deliver();
}

}  // namespace weft
