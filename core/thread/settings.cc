#include "weft/thread/settings.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/base/annotate.h"
#include "weft/base/utf8.h"
#include "weft/options.h"
#include "weft/seam/settings.h"
#include "weft/seam/threads.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

absl::Status TellOsTheName(const ThreadState& thread, const std::string& name) {
  const std::string prefix(
      Utf8Prefix(name, backend::GetTraits().max_name_bytes));
  return Annotate("name", backend::ApplyName(thread, prefix));
}

// The OS can accept an affinity and leave some of its CPUs out.
absl::Status CheckAffinity(const ThreadState& thread,
                           const std::vector<int>& wanted) {
  const absl::StatusOr<std::vector<int>> given = backend::ReadAffinity(thread);
  if (!given.ok()) return given.status();
  const auto missing = std::ranges::mismatch(wanted, *given).in1;
  if (missing == wanted.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the process may not use CPU ", *missing));
}

}  // namespace

absl::Status CheckName(const std::string& name) {
  const bool has_nul = absl::StrContains(name, '\0');
  if (!has_nul && ValidUtf8Bytes(name) == name.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("name: \"", absl::CHexEscape(name),
                   has_nul ? "\" contains NUL" : "\" is not UTF-8"));
}

absl::Status CheckPriority(Priority priority) {
  if (priority >= Priority::kLowest && priority <= Priority::kHighest) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "priority: ", static_cast<int>(priority), " is not a weft::Priority"));
}

absl::Status Settings::Open(Changes changes) {
  is_open_ = true;
  if (!thread_.identity().locked_name().empty() &&
      !backend::GetTraits().names_itself) {
    if (absl::Status status = PublishName(); !status.ok()) return status;
  }
  return Apply(std::move(changes));
}

absl::Status Settings::PublishName() {
  return TellOsTheName(thread_, thread_.identity().locked_name());
}

void Settings::Close() {
  cpu_time();
  is_open_ = false;
}

void Settings::CloseInherited() {
  is_open_ = false;
  is_foreground_ = false;
}

absl::Status Settings::Change(Changes changes) {
  if (!is_open_) return absl::FailedPreconditionError("it has finished");
  thread_.identity().CheckCopy();
  for (ThreadObserver* const observer : Observers()) {
    absl::Status status = observer->OnChange(thread_, changes);
    if (!status.ok()) return status;
  }
  return Apply(std::move(changes));
}

absl::Status Settings::Apply(Changes changes) {
  absl::Status status;
  if (changes.name) status.Update(SetName(*std::move(changes.name)));
  if (changes.priority) status.Update(SetPriority(*changes.priority));
  if (changes.affinity) {
    status.Update(SetAffinity(*std::move(changes.affinity)));
  }
  if (changes.foreground) status.Update(SetForeground(*changes.foreground));
  return status;
}

absl::Status Settings::SetName(std::string name) {
  absl::Status status = CheckName(name);
  if (status.ok()) status = TellOsTheName(thread_, name);
  if (status.ok()) thread_.identity().Rename(std::move(name));
  return status;
}

absl::Status Settings::SetPriority(int priority) {
  const absl::Status status = backend::ApplyPriority(thread_, priority);
  if (status.ok()) priority_ = priority;
  return Annotate("priority", status);
}

absl::Status Settings::SetAffinity(std::vector<int> cpus) {
  if (cpus.empty()) return absl::InvalidArgumentError("affinity: no CPU given");
  std::ranges::sort(cpus);
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());

  const absl::StatusOr<std::vector<int>> before =
      backend::ReadAffinity(thread_);
  absl::Status status = before.status();
  if (status.ok()) status = backend::ApplyAffinity(thread_, cpus);
  if (!status.ok()) return Annotate("affinity", status);

  status = CheckAffinity(thread_, cpus);
  if (status.ok()) {
    RememberAffinity(std::move(cpus));
  } else {
    backend::ApplyAffinity(thread_, *before).IgnoreError();
  }
  return Annotate("affinity", status);
}

absl::Status Settings::SetForeground(bool foreground) {
  if (foreground == is_foreground_) return absl::OkStatus();
  for (ThreadObserver* const observer : Observers()) {
    if (!observer->OnForeground(thread_, foreground)) continue;
    is_foreground_ = foreground;
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "foreground: no weft::MainScope is alive");
}

void Settings::RememberAffinity(std::vector<int> cpus) {
  const std::unique_lock lock = DelayFork();
  affinity_.swap(cpus);
}

std::optional<int> Settings::os_priority() {
  if (is_open_) {
    const absl::StatusOr<int> now = backend::ReadPriority(thread_);
    if (now.ok()) priority_ = *now;
  }
  return priority_;
}

Priority Settings::priority() {
  const std::optional<int> actual = os_priority();
  if (!actual) return Priority::kNormal;
  // The nearest level. At the ends of the OS's range several levels are the
  // same, and then the one closest to normal is given.
  return static_cast<Priority>(
      std::ranges::min({0, -1, 1, -2, 2}, {}, [&](int level) {
        return std::abs(backend::PriorityForLevel(level) - *actual);
      }));
}

std::vector<int> Settings::affinity() {
  if (is_open_) {
    absl::StatusOr<std::vector<int>> now = backend::ReadAffinity(thread_);
    if (now.ok()) RememberAffinity(*std::move(now));
  }
  return affinity_;
}

absl::Duration Settings::cpu_time() {
  if (is_open_) cpu_time_ = backend::ReadCpuTime(thread_);
  return cpu_time_;
}

}  // namespace weft::internal
