// A task that hands its result to its group. The group is its owner.

#ifndef WEFT_CORE_TASK_GROUP_GROUP_TASK_H_
#define WEFT_CORE_TASK_GROUP_GROUP_TASK_H_

#include "weft/executor/task.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

class TaskMembers;
struct Lane;

class GroupTask : public FutureTask {
 public:
  GroupTask() { is_plain = false; }

  const void* group() const final { return group_; }

 private:
  friend class TaskMembers;
  friend struct Lane;

  bool AdmitSlowly() final;
  void Retire() final;
  StopState* stop_parent() final;

  TaskMembers* group_ = nullptr;  // Null if it has destroyed its group.
  Lane* lane_ = nullptr;
  GroupTask* added_before_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_TASK_GROUP_GROUP_TASK_H_
