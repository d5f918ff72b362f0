#include "weft/thread/activity.h"

#include "weft/thread/thread_state.h"

namespace weft::internal {

WaitNote::WaitNote(const WaitName& wait) {
  ThreadState* const thread = ThreadState::Current();
  if (thread == nullptr || thread->activity.call.get() != nullptr) return;
  activity_ = &thread->activity;
  activity_->awaited_thread.set(wait.thread);
  activity_->awaited_task.set(wait.task);
  activity_->call.set(wait.call);
}

}  // namespace weft::internal
