#ifndef WEFT_CORE_INTERNAL_GROUP_MEMBER_H_
#define WEFT_CORE_INTERNAL_GROUP_MEMBER_H_

#include <memory>
#include <optional>
#include <stop_token>

#include "weft/internal/list.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {

class GroupCore;

// A thread that hands its outcome to its group as soon as the body is done.
class GroupMember : public ThreadState {
 private:
  friend class GroupCore;

  struct ForwardStop {
    void operator()() const { member->RequestStop(); }
    GroupMember* member;
  };

  void OnBodyDone() final;

  std::shared_ptr<GroupCore> group_;
  std::optional<std::stop_callback<ForwardStop>> on_group_stop_;
  // Guarded by the group's lock.
  bool is_done_ = false;
  bool is_listed_ = true;
  Link<GroupMember> link_in_group_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_INTERNAL_GROUP_MEMBER_H_
