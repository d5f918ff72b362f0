#ifndef WEFT_CORE_GROUP_GROUP_MEMBER_H_
#define WEFT_CORE_GROUP_GROUP_MEMBER_H_

#include <memory>

#include "weft/shared/list.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

class GroupCore;

// A thread that hands its outcome to its group as soon as the body is done.
class GroupMember : public ThreadState {
 private:
  friend class GroupCore;

  void OnBodyDone() final;

  std::shared_ptr<GroupCore> group_;
  // Guarded by the group's lock.
  bool is_done_ = false;
  bool is_listed_ = true;
  bool is_unstopped_ = false;
  Link<GroupMember> link_in_group_;
  Link<GroupMember> link_in_unstopped_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_GROUP_GROUP_MEMBER_H_
