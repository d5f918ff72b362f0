// Takes back what a task changed about its worker's thread.

#ifndef WEFT_CORE_EXECUTOR_UNDO_LOG_H_
#define WEFT_CORE_EXECUTOR_UNDO_LOG_H_

#include <atomic>

#include "absl/status/status.h"
#include "weft/thread/settings.h"

namespace weft::internal {

// All but is_changed need the thread's lock.
class UndoLog {
 public:
  // Relaxed: Undo takes the lock, and a task's own change is in program order.
  bool is_changed() const { return changed_.load(std::memory_order_relaxed); }

  // Before `changes` are made. Refuses those that could not be taken back.
  absl::Status Record(ThreadState& thread, const Changes& changes);

  // Takes back the changes, and returns how to make them again.
  Changes Undo(ThreadState& thread, bool keeps_foreground);

 private:
  Changes originals_;
  bool is_undoing_ = false;
  std::atomic<bool> changed_ = false;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_UNDO_LOG_H_
