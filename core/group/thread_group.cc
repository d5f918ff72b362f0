#include "weft/thread_group.h"

#include <atomic>
#include <exception>
#include <memory>
#include <source_location>
#include <stop_token>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/base/countdown.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/outcome.h"
#include "weft/group/group_member.h"
#include "weft/options.h"
#include "weft/shared/list.h"
#include "weft/thread/fork_witness.h"
#include "weft/thread/launch.h"
#include "weft/thread/spin.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace internal {

// Owns each member from before its start until it has exited.
class GroupCore : public ForkWitness,
                  public std::enable_shared_from_this<GroupCore> {
 public:
  struct Failure {
    bool ok() const { return status.ok() && !exception; }
    absl::Status status;
    std::exception_ptr exception;
  };

  ~GroupCore() {
    TerminateWith(first_.exception);
    LogUncollected("a ThreadGroup", first_.status);
  }

  absl::Status Start(GroupMember& member, Options& options,
                     std::source_location where) {
    // Before the start, so that the stacks of the ended are there to be reused.
    for (int i = 0; i < 2 && done_count_ > 0; ++i) {
      ReapOne(absl::ZeroDuration());
    }
    if (member.takes_token()) member.set_stop_source(std::stop_source());
    member.group_ = shared_from_this();
    bool is_stopping = false;
    {
      const absl::MutexLock lock(&mutex_);
      is_stopping = is_stopping_;
      member.is_unstopped_ = !is_stopping;
      if (!is_stopping) unstopped_.PushBack(&member);
      running_.PushBack(static_cast<GroupMember*>(member.Share().release()));
      ++size_;
    }
    absl::Cleanup on_failure = [&] {
      member.group_ = nullptr;
      Forget(member);
    };
    if (is_stopping) member.RequestStop();
    absl::Status status = member.Start(options, where);
    if (status.ok()) std::move(on_failure).Cancel();
    return status;
  }

  // On the member. Returns false if an earlier failure takes precedence.
  bool Report(const Failure& failure) {
    {
      const absl::MutexLock lock(&mutex_);
      if (!first_.ok()) return false;
      first_ = failure;
    }
    RequestStop();
    return true;
  }

  void MarkDone(GroupMember& member) {
    const absl::MutexLock lock(&mutex_);
    Spare(member);
    if (!member.is_listed_) return;
    running_.Remove(&member);
    member.is_done_ = true;
    done_.PushBack(&member);
    ++done_count_;
  }

  // Not by a std::stop_callback for each member: in libstdc++ for Windows,
  // destroying one while it runs can hang.
  void RequestStop() {
    // A member that sees the stop may have the group destroyed.
    const std::shared_ptr<GroupCore> self = shared_from_this();
    mutex_.Lock();
    is_stopping_ = true;
    while (is_stopping_ && !unstopped_.empty()) {
      StatePtr<> member = unstopped_.front()->Share();
      Spare(*unstopped_.front());
      mutex_.Unlock();
      std::exchange(member, nullptr)->RequestStop();  // Runs its callbacks.
      mutex_.Lock();
    }
    mutex_.Unlock();
  }

  // Returns true once no member is left.
  bool Drain(absl::Duration timeout) {
    const backend::NoCancellation no_cancellation;
    const Countdown countdown(timeout);
    const auto has_news = [this] { return size_ == 0 || done_count_ > 0; };
    while (size_ > 0) {
      if (timeout <= absl::ZeroDuration() || !SpinUntil(has_news)) {
        const absl::MutexLock lock(&mutex_);
        if (!mutex_.AwaitWithTimeout(absl::Condition(&has_news),
                                     countdown.left())) {
          return false;
        }
      }
      if (!ReapOne(countdown.left())) return false;
    }
    return true;
  }

  Failure Reset() {
    const absl::MutexLock lock(&mutex_);
    // Unless someone has begun the next round already.
    if (size_ == 0) is_stopping_ = false;
    return std::exchange(first_, {});
  }

  bool HasCaller() {
    const absl::MutexLock lock(&mutex_);
    return FindCaller() != nullptr;
  }

  // If the caller is a member, it goes on as a detached thread.
  void DetachCaller() {
    mutex_.Lock();
    const StatePtr<GroupMember> member(FindCaller());
    if (member != nullptr) {
      (member->is_done_ ? done_ : running_).Remove(member.get());
      if (member->is_done_) --done_count_;
      member->is_listed_ = false;
      --size_;
    }
    mutex_.Unlock();
    if (member == nullptr) return;
    member->AwaitSetUp();
    member->Abandon();
  }

 private:
  using Members = List<GroupMember, &GroupMember::link_in_group_>;

  // Returns false if the oldest member that is done has not exited in time.
  bool ReapOne(absl::Duration timeout) {
    mutex_.Lock();
    GroupMember* const member = done_.PopFront();
    if (member != nullptr) {
      --done_count_;
      member->is_done_ = false;
      running_.PushBack(member);  // Where it can find itself meanwhile.
    }
    mutex_.Unlock();
    if (member == nullptr) return true;

    member->AwaitSetUp();
    const bool has_exited = !member->IsCaller() && member->WaitFor(timeout);
    if (!has_exited) {
      MarkDone(*member);
      return false;
    }
    member->Abandon();
    Forget(*member);
    return true;
  }

  // For a member in `running_`. Drops the group's hold.
  void Forget(GroupMember& member) {
    const StatePtr<> hold(&member);
    const absl::MutexLock lock(&mutex_);
    Spare(member);
    running_.Remove(&member);
    --size_;
  }

  // No later stop is passed on to `member`.
  void Spare(GroupMember& member) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (std::exchange(member.is_unstopped_, false)) unstopped_.Remove(&member);
  }

  GroupMember* FindCaller() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    for (const Members* members : {&running_, &done_}) {
      for (GroupMember* member = members->front(); member != nullptr;
           member = Members::Next(member)) {
        if (member == ThreadState::Current()) return member;
      }
    }
    return nullptr;
  }

  absl::Mutex mutex_;
  bool is_stopping_ ABSL_GUARDED_BY(mutex_) = false;
  Failure first_ ABSL_GUARDED_BY(mutex_);
  Members running_ ABSL_GUARDED_BY(mutex_);
  Members done_ ABSL_GUARDED_BY(mutex_);
  List<GroupMember, &GroupMember::link_in_unstopped_> unstopped_
      ABSL_GUARDED_BY(mutex_);
  // Written under the lock, and also spun on.
  std::atomic<int> size_ = 0;
  std::atomic<int> done_count_ = 0;
};

void GroupMember::OnBodyDone() {
  const std::shared_ptr<GroupCore> group = std::move(group_);
  if (group->is_inherited()) return;
  GroupCore::Failure failure = {.status = {}, .exception = TakeException()};
  if (has_result()) {
    failure.status = DropResult();
  } else if (!failure.exception) {
    failure.status = Annotate(absl::AbortedError("it ended without returning"));
  }
  if (!failure.ok() && !group->Report(failure)) {
    LogUncollected(Label(), failure.exception ? Describe(failure.exception)
                                              : failure.status);
  }
  group->MarkDone(*this);
}

}  // namespace internal

namespace {

absl::Status InheritedError() {
  return absl::FailedPreconditionError("weft: ThreadGroup: lost in fork");
}

}  // namespace

ThreadGroup::ThreadGroup() : core_(std::make_shared<internal::GroupCore>()) {}

ThreadGroup::~ThreadGroup() {
  if (internal::LeakIfInherited(core_)) return;
  core_->RequestStop();
  core_->DetachCaller();
  core_->Drain(absl::InfiniteDuration());
}

absl::Status ThreadGroup::Add(internal::GroupMember* member, Options& options,
                              std::source_location where) {
  const internal::StatePtr<> hold(member);
  if (core_->is_inherited()) return InheritedError();
  if (member == nullptr) return internal::Launch(nullptr, options, where);
  return core_->Start(*member, options, where);
}

void ThreadGroup::RequestStop() {
  if (!core_->is_inherited()) core_->RequestStop();
}

bool ThreadGroup::WaitFor(absl::Duration timeout) {
  return core_->is_inherited() || core_->HasCaller() || core_->Drain(timeout);
}

absl::Status ThreadGroup::Join() {
  if (core_->is_inherited()) return InheritedError();
  if (core_->HasCaller()) {
    return absl::FailedPreconditionError(
        "weft: ThreadGroup::Join: a member cannot join its own group");
  }
  core_->Drain(absl::InfiniteDuration());
  internal::GroupCore::Failure failure = core_->Reset();
  internal::Rethrow(std::move(failure.exception));
  return std::move(failure.status);
}

}  // namespace weft
