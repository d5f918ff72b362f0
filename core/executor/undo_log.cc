#include "weft/executor/undo_log.h"

#include <optional>
#include <utility>

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "weft/seam/settings.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

// The present values of the settings that `changes` has.
Changes Present(ThreadState& thread, const Changes& changes) {
  Settings& settings = thread.settings();
  Changes present;
  if (changes.name) present.name = thread.identity().locked_name();
  if (changes.priority) present.priority = settings.os_priority();
  if (changes.affinity) present.affinity = settings.affinity();
  if (changes.foreground) present.foreground = settings.foreground();
  return present;
}

// Calls `f` with each setting of `a` and the same one of `b`.
template <typename F>
void ForEachSetting(Changes& a, Changes& b, F f) {
  f(a.name, b.name);
  f(a.priority, b.priority);
  f(a.affinity, b.affinity);
  f(a.foreground, b.foreground);
}

}  // namespace

absl::Status UndoLog::Record(ThreadState& thread, const Changes& changes) {
  if (is_undoing_) return absl::OkStatus();
  Changes present = Present(thread, changes);
  if (changes.priority &&
      !(present.priority && backend::CanUndoPriority(thread, *present.priority,
                                                     *changes.priority))) {
    return absl::PermissionDeniedError(
        "priority: weft could not give this worker its priority back for the "
        "pool's next task");
  }
  ForEachSetting(originals_, present, [](auto& original, auto& value) {
    if (!original) original = std::move(value);
  });
  changed_ = true;
  return absl::OkStatus();
}

Changes UndoLog::Undo(ThreadState& thread, bool keeps_foreground) {
  Changes originals = std::exchange(originals_, {});
  if (keeps_foreground) std::swap(originals_.foreground, originals.foreground);
  changed_ = originals_.foreground.has_value();

  Changes redo = Present(thread, originals);
  // A change that failed, or that the task took back, needs no undoing.
  ForEachSetting(originals, redo, [](auto& original, auto& present) {
    if (original != present) return;
    original.reset();
    present.reset();
  });
  is_undoing_ = true;
  const absl::Status status = thread.settings().Change(std::move(originals));
  is_undoing_ = false;
  if (!status.ok()) {
    ABSL_LOG(ERROR) << "weft: cannot reset a pool's worker, "
                    << thread.identity().Label() << ": " << status;
  }
  return redo;
}

}  // namespace weft::internal
