#ifndef WEFT_CORE_GROUP_GROUP_MEMBER_H_
#define WEFT_CORE_GROUP_GROUP_MEMBER_H_

#include <memory>

#include "weft/shared/list.h"
#include "weft/thread/body.h"
#include "weft/thread/owner.h"

namespace weft::internal {

class ThreadMembers;

// The body of a thread that hands its result to its group as soon as it has
// one.
class GroupMember : public Body {
 private:
  friend class ThreadMembers;

  const void* group() const final;
  void OnDone() final;

  std::shared_ptr<ThreadMembers> group_;
  // The group's ownership of this very thread, until the group forgets it.
  Owner owner_;
  // Guarded by the group's lock.
  bool is_done_ = false;
  bool is_detached_ = false;
  bool is_being_joined_ = false;
  bool is_in_stop_list_ = false;
  Link<GroupMember> link_in_group_;
  Link<GroupMember> link_in_stop_list_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_GROUP_GROUP_MEMBER_H_
