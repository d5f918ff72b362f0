// Apart, so that a ThreadGroup without options links no timers.

#include <memory>
#include <utility>

#include "weft/group/group_core.h"
#include "weft/group/thread_members.h"
#include "weft/group_options.h"
#include "weft/thread_group.h"

namespace weft {

ThreadGroup::ThreadGroup(const GroupOptions& options)
    : core_(std::make_shared<internal::ThreadMembers>(
          internal::GroupLimit::New(options))) {
  core_->FollowLimit();
}

}  // namespace weft
