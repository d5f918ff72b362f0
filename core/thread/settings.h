// A thread's name, priority, affinity and foreground flag.

#ifndef WEFT_CORE_THREAD_SETTINGS_H_
#define WEFT_CORE_THREAD_SETTINGS_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/options.h"
#include "weft/thread/foreground_ticket.h"

namespace weft::internal {

// Some settings to change. The priority is in the OS's own numbers.
struct Changes {
  std::optional<std::string> name = {};
  std::optional<int> priority = {};
  std::optional<std::vector<int>> affinity = {};
  std::optional<bool> foreground = {};
};

// The thread's lock guards all of this but is_changed, and so keeps the OS
// thread from exiting under a call. Failures name the option, not the thread.
class Settings {
 public:
  explicit Settings(ThreadState& thread) : thread_(thread) {}

  // Before the OS thread exists: checks `options`, and takes the name.
  absl::Status Prepare(Options& options);
  // Once it exists, on its creator: applies what can fail.
  absl::Status Open(Changes changes);
  // Gives the OS the name.
  absl::Status PublishName();
  // As the thread finishes, or its start fails. The OS is not asked again.
  // `lifetime` is how long it ran, by the clock on the wall.
  void Close(absl::Duration lifetime);
  // In the child of a fork, for a thread that was left behind.
  void Lose();

  absl::Status Change(Changes changes);

  // From now on a change must be one that Undo can take back.
  void MakeUndoable();
  // Relaxed: Undo takes the lock, and a task's own change is in program order.
  bool is_changed() const { return changed_.load(std::memory_order_relaxed); }
  // Takes back the changes, and returns how to make them again.
  Changes Undo(bool keep_foreground);

  const std::string& name() const { return name_; }
  bool foreground() const { return ticket_ != nullptr; }
  // These ask the OS while the thread lives, then keep the last answer.
  Priority priority();
  std::vector<int> affinity();
  absl::Duration cpu_time();

 private:
  // Each stores what it replaces in `old`, if given and not yet set.
  absl::Status SetName(std::string name, Changes* old);
  absl::Status SetPriority(int priority, Changes* old);
  absl::Status SetAffinity(std::vector<int> cpus, Changes* old);
  absl::Status SetForeground(bool foreground, Changes* old);
  absl::Status Apply(Changes changes, Changes* old);
  void RememberAffinity(std::vector<int> cpus);

  ThreadState& thread_;
  bool is_open_ = false;
  std::atomic<bool> changed_ = false;
  std::optional<int> priority_;
  ForegroundTicket* ticket_ = nullptr;  // Only tested once it is closed.
  std::string name_;
  std::vector<int> affinity_;
  absl::Duration cpu_time_;
  std::unique_ptr<Changes> originals_;  // Null unless undoable.
};

// kInvalidArgument for a value outside the enumeration.
absl::Status CheckPriority(Priority priority);

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_SETTINGS_H_
