// What can be changed about a running thread.

#ifndef WEFT_CORE_THREAD_SETTINGS_H_
#define WEFT_CORE_THREAD_SETTINGS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/options.h"

namespace weft::internal {

class ThreadState;

// Some settings to change. The priority is in the OS's own numbers.
struct Changes {
  std::optional<std::string> name = {};
  std::optional<int> priority = {};
  std::optional<std::vector<int>> affinity = {};
  std::optional<bool> foreground = {};
};

// Every call needs the thread's lock, which keeps the OS thread from exiting in
// the middle of it. Failures name the setting, and not the thread.
class Settings {
 public:
  explicit Settings(ThreadState& thread) : thread_(thread) {}

  // Once the OS thread exists. Applies its first settings.
  absl::Status Open(Changes changes);
  // Tells the OS the name that the thread was started with.
  absl::Status PublishName();
  // As the thread finishes. The OS is not asked about it again.
  void Close();
  // In the child of a fork, for a thread that was left behind.
  void CloseInherited();

  // Each setting either takes effect or stays as it was.
  absl::Status Change(Changes changes);

  bool foreground() const { return is_foreground_; }
  // These ask the OS while the thread lives, and then keep the last answer.
  Priority priority();
  std::optional<int> os_priority();
  std::vector<int> affinity();
  absl::Duration cpu_time();

 private:
  absl::Status Apply(Changes changes);
  absl::Status SetName(std::string name);
  absl::Status SetPriority(int priority);
  absl::Status SetAffinity(std::vector<int> cpus);
  absl::Status SetForeground(bool foreground);
  void RememberAffinity(std::vector<int> cpus);

  ThreadState& thread_;
  bool is_open_ = false;
  bool is_foreground_ = false;
  std::optional<int> priority_;
  std::vector<int> affinity_;
  absl::Duration cpu_time_;
};

// kInvalidArgument for a name with NUL or broken UTF-8, and for a value outside
// the enumeration.
absl::Status CheckName(const std::string& name);
absl::Status CheckPriority(Priority priority);

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_SETTINGS_H_
