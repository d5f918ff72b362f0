#include "weft/group/thread_members.h"

#include <memory>
#include <mutex>
#include <source_location>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/countdown.h"
#include "weft/binding/result.h"
#include "weft/group/group_core.h"
#include "weft/group/group_member.h"
#include "weft/options.h"
#include "weft/thread/owner.h"
#include "weft/thread/parker.h"
#include "weft/thread/spin.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_ptr.h"
#include "weft/thread/thread_state.h"
#include "weft/thread/untimed_wait.h"

namespace weft::internal {
namespace {

class GroupStopper final : public StopState {
 public:
  GroupStopper(StopState& limit, std::weak_ptr<GroupCore> group)
      : StopState(StopParents{.other = &limit}), group_(std::move(group)) {}

 private:
  void OnStop() override {
    if (const auto group = group_.lock()) group->RequestStop();
  }

  const std::weak_ptr<GroupCore> group_;
};

}  // namespace

void ThreadMembers::FollowLimit() {
  if (limit_ == nullptr) return;
  limit_follower_.reset(new GroupStopper(*limit_, weak_from_this()));
  limit_follower_->Connect();
}

// Only the member's own thread detaches it.
const void* GroupMember::group() const {
  return is_detached_ ? nullptr : group_.get();
}

void GroupMember::OnDone() {
  const std::shared_ptr<ThreadMembers> group = std::move(group_);
  if (!group->is_inherited()) group->Finish(*this);
}

absl::Status ThreadMembers::Start(const Owner& owner, Options& options,
                                  std::source_location where) {
  // Before the start, so that it can reuse the stack of a member that ended.
  ReapSome();
  auto& member = static_cast<GroupMember&>(owner.body());
  member.thread().PrepareStopToken();  // A stop can come before the start.
  member.group_ = shared_from_this();
  member.owner_ = Owner(owner.Share());
  bool is_stopping = false;
  {
    const std::lock_guard lock(mutex_);
    is_stopping = IsStopping();
    member.is_in_stop_list_ = !is_stopping;
    if (!is_stopping) stop_list_.PushBack(&member);
    running_.PushBack(&member);
    ++size_;
  }
  absl::Cleanup on_failure = [&] {
    member.group_ = nullptr;
    Forget(member);
  };
  if (is_stopping) owner.RequestStop();
  absl::Status status = owner.Start(options, where);
  if (status.ok()) std::move(on_failure).Cancel();
  return status;
}

void ThreadMembers::Finish(GroupMember& member) {
  Collect(member);
  ReapSome();
  MarkDone(member);
}

void ThreadMembers::MarkDone(GroupMember& member) {
  const std::lock_guard lock(mutex_);
  RemoveFromStopList(member);
  if (member.is_detached_) return;
  running_.Remove(&member);
  member.is_done_ = true;
  member.is_being_joined_ = false;
  done_.PushBack(&member);
  ++done_count_;
  changed_.notify_all();
}

bool ThreadMembers::IsStopping() const {
  return is_stopping_ || (limit_ != nullptr && limit_->stop_requested());
}

bool ThreadMembers::stop_requested() {
  const std::lock_guard lock(mutex_);
  return IsStopping();
}

// Not by a std::stop_callback for each member: in libstdc++ for Windows,
// destroying one while it runs can hang.
void ThreadMembers::RequestStop() {
  // A member that sees the stop may have the group destroyed.
  const std::shared_ptr<ThreadMembers> self = shared_from_this();
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  while (is_stopping_ && !stop_list_.empty()) {
    ThreadPtr member = stop_list_.front()->thread().Share();
    RemoveFromStopList(*stop_list_.front());
    lock.unlock();
    std::exchange(member, nullptr)->RequestStop();  // Runs its callbacks.
    lock.lock();
  }
}

bool ThreadMembers::Drain(absl::Duration timeout) {
  const Countdown countdown(timeout);
  const auto can_go_on = [this] { return size_ == 0 || done_count_ > 0; };
  while (size_ > 0) {
    if (timeout <= absl::ZeroDuration() || !SpinUntil(can_go_on)) {
      const auto sleep = [&](absl::Duration left) {
        std::unique_lock lock(mutex_);
        return Await(changed_, lock, can_go_on, left);
      };
      if (!Block({.call = "ThreadGroup::Join"}, countdown.left(), sleep, {this},
                 [](Resource) { return true; })) {
        return false;
      }
    }
    if (!ReapOne(countdown.left())) return false;
  }
  return true;
}

Failure ThreadMembers::Reset() {
  const std::lock_guard lock(mutex_);
  // Unless someone has begun the next round already.
  if (size_ == 0) is_stopping_ = false;
  return std::exchange(first_, {});
}

Failure ThreadMembers::TakeFailureAfterKill() {
  if (first_.ok() && size_ > done_count_) return Failure::Aborted("a member");
  return std::exchange(first_, {});
}

void ThreadMembers::ReportUncollected() {
  if (first_.ok()) return;
  std::exchange(first_, {}).ReportUncollected(WhoFailed("a ThreadGroup"));
}

bool ThreadMembers::HasCaller() {
  const std::lock_guard lock(mutex_);
  return FindCaller() != nullptr;
}

void ThreadMembers::DetachCaller() {
  std::unique_lock lock(mutex_);
  GroupMember* const member = FindCaller();
  if (member == nullptr) return;
  // Another member may be looking whether we have exited.
  Await(changed_, lock, [&] { return !member->is_being_joined_; });
  (member->is_done_ ? done_ : running_).Remove(member);
  if (member->is_done_) --done_count_;
  member->is_detached_ = true;
  --size_;
  changed_.notify_all();
  lock.unlock();
  member->thread().lifecycle().AwaitSetUp();
  std::exchange(member->owner_, {}).Detach();
}

// Each start and each end joins two members, so those that ended do not pile
// up.
void ThreadMembers::ReapSome() {
  for (int i = 0; i < 2 && done_count_ > 0; ++i) ReapOne(absl::ZeroDuration());
}

// Returns false if the oldest member that is done has not exited in time.
bool ThreadMembers::ReapOne(absl::Duration timeout) {
  std::unique_lock lock(mutex_);
  GroupMember* const member = done_.PopFront();
  if (member == nullptr) return true;
  --done_count_;
  member->is_done_ = false;
  member->is_being_joined_ = true;
  running_.PushBack(member);  // Where FindCaller still sees it.
  lock.unlock();

  ThreadState& thread = member->thread();
  thread.lifecycle().AwaitSetUp();
  if (timeout == absl::InfiniteDuration()) {
    member->owner_.AwaitExit("ThreadGroup::Join", InCycle::kWaits)
        .IgnoreError();
  }
  if (thread.os_thread().IsCaller() || !member->owner_.WaitFor(timeout)) {
    MarkDone(*member);
    return false;
  }
  member->owner_.Detach();
  Forget(*member);
  return true;
}

// For a member in `running_`, which this may destroy.
void ThreadMembers::Forget(GroupMember& member) {
  const Owner owner = std::move(member.owner_);
  const std::lock_guard lock(mutex_);
  RemoveFromStopList(member);
  running_.Remove(&member);
  if (--size_ == 0) changed_.notify_all();
}

void ThreadMembers::RemoveFromStopList(GroupMember& member) {
  if (std::exchange(member.is_in_stop_list_, false)) stop_list_.Remove(&member);
}

GroupMember* ThreadMembers::FindCaller() {
  const ThreadState* const caller = ThreadState::Current();
  for (const Members* const members : {&running_, &done_}) {
    for (GroupMember* member = members->front(); member != nullptr;
         member = Members::Next(member)) {
      if (&member->thread() == caller) return member;
    }
  }
  return nullptr;
}

}  // namespace weft::internal
