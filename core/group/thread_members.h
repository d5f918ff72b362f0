#ifndef WEFT_CORE_GROUP_THREAD_MEMBERS_H_
#define WEFT_CORE_GROUP_THREAD_MEMBERS_H_

#include <atomic>
#include <memory>
#include <source_location>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/group/group_core.h"
#include "weft/group/group_member.h"
#include "weft/options.h"
#include "weft/shared/list.h"
#include "weft/thread/owner.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

// A ThreadGroup's members. It owns each member from
// before its start until it has exited. The members share it with the
// ThreadGroup, since one of them may be what destroys that.
class ThreadMembers final : public GroupCore,
                            public std::enable_shared_from_this<ThreadMembers> {
 public:
  explicit ThreadMembers(GroupLimit::Ptr limit = nullptr)
      : GroupCore(std::move(limit)) {}
  ~ThreadMembers() { ReportUncollected(); }

  // Has the limit stop the members. It may throw.
  void FollowLimit();

  // `owner` has an unstarted thread whose body is a GroupMember.
  absl::Status Start(const Owner& owner, Options& options,
                     std::source_location where);

  // On a member whose call has ended.
  void Finish(GroupMember& member);

  void RequestStop() override;
  bool stop_requested();

  // Returns true once no member is left.
  bool Drain(absl::Duration timeout);

  // Takes the first failure, and lets the group be used again.
  Failure Reset();
  // These two take no lock, so the caller must be the only user.
  Failure TakeFailureAfterKill();
  void ReportUncollected();

  bool HasCaller();
  // If the caller is a member, it goes on as a detached thread.
  void DetachCaller();

 private:
  using Members = List<GroupMember, &GroupMember::link_in_group_>;

  void MarkDone(GroupMember& member);
  bool ReapOne(absl::Duration timeout);
  void ReapSome();
  void Forget(GroupMember& member);
  // These need the lock.
  bool IsStopping() const;
  void RemoveFromStopList(GroupMember& member);
  GroupMember* FindCaller();

  StopPtr limit_follower_;

  // The lock guards all that follows.
  bool is_stopping_ = false;
  Members running_;
  Members done_;  // Their calls have ended, and they are yet to be joined.
  // The running members that a stop has yet to reach.
  List<GroupMember, &GroupMember::link_in_stop_list_> stop_list_;
  // These are also read without the lock.
  std::atomic<int> size_ = 0;
  std::atomic<int> done_count_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_GROUP_THREAD_MEMBERS_H_
