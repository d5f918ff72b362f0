#include "weft/thread/settings.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/base/annotate.h"
#include "weft/base/utf8.h"
#include "weft/options.h"
#include "weft/thread/foreground_ticket.h"
#include "weft/thread/registry.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

absl::Status CheckName(const std::string& name) {
  const bool has_nul = absl::StrContains(name, '\0');
  if (!has_nul && ValidUtf8Bytes(name) == name.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("name: \"", absl::CHexEscape(name),
                   has_nul ? "\" contains NUL" : "\" is not UTF-8"));
}

absl::Status ApplyName(const ThreadState& thread, const std::string& name) {
  const std::string prefix(
      Utf8Prefix(name, backend::GetTraits().max_name_bytes));
  return Annotate("name", backend::ApplyName(thread, prefix));
}

// Keeps the first value, which is the original.
template <typename T>
void Remember(std::optional<T>& original, T value) {
  if (!original) original = std::move(value);
}

}  // namespace

constinit std::atomic<ForegroundTicket::Issuer> ForegroundTicket::issuer =
    nullptr;
constinit std::atomic<void (*)()> ForegroundTicket::sweeper = nullptr;

absl::Status CheckPriority(Priority priority) {
  if (priority >= Priority::kLowest && priority <= Priority::kHighest) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "priority: ", static_cast<int>(priority), " is not a weft::Priority"));
}

absl::Status Settings::Prepare(Options& options) {
  if (absl::Status status = CheckName(options.name); !status.ok()) {
    return status;
  }
  name_ = std::move(options.name);
  return CheckPriority(options.priority.value_or(Priority::kNormal));
}

absl::Status Settings::Open(Changes changes) {
  is_open_ = true;
  if (!name_.empty() && !backend::GetTraits().names_itself) {
    if (absl::Status status = PublishName(); !status.ok()) return status;
  }
  return Apply(std::move(changes), nullptr);
}

absl::Status Settings::PublishName() { return ApplyName(thread_, name_); }

void Settings::Close(absl::Duration lifetime) {
  // Asking would be a twentieth of so short a life, and tell little more.
  if (lifetime < absl::Microseconds(20)) {
    cpu_time_ = std::max(cpu_time_, lifetime);
  } else {
    cpu_time();
  }
  is_open_ = false;
  if (ticket_ != nullptr) ticket_->Return(/*has_finished=*/true);
}

void Settings::Lose() {
  is_open_ = false;
  ticket_ = nullptr;
}

absl::Status Settings::Change(Changes changes) {
  if (!is_open_) return absl::FailedPreconditionError("it has finished");
  changed_ = originals_ != nullptr;
  return Apply(std::move(changes), originals_.get());
}

void Settings::MakeUndoable() { originals_ = std::make_unique<Changes>(); }

Changes Settings::Undo(bool keep_foreground) {
  Changes originals = std::exchange(*originals_, {});
  if (keep_foreground) std::swap(originals_->foreground, originals.foreground);
  changed_ = originals_->foreground.has_value();
  Changes redo;
  if (const absl::Status status = Apply(std::move(originals), &redo);
      !status.ok()) {
    ABSL_LOG(ERROR) << "weft: cannot reset worker " << name_ << ": " << status;
  }
  return redo;
}

absl::Status Settings::Apply(Changes changes, Changes* old) {
  absl::Status status;
  if (changes.name) status.Update(SetName(*std::move(changes.name), old));
  if (changes.priority) status.Update(SetPriority(*changes.priority, old));
  if (changes.affinity) {
    status.Update(SetAffinity(*std::move(changes.affinity), old));
  }
  if (changes.foreground)
    status.Update(SetForeground(*changes.foreground, old));
  return status;
}

absl::Status Settings::SetName(std::string name, Changes* old) {
  absl::Status status = CheckName(name);
  if (status.ok()) status = ApplyName(thread_, name);
  if (!status.ok()) return status;
  {
    const std::unique_lock no_fork = Registry::PreventFork();
    name_.swap(name);
  }
  if (old != nullptr) Remember(old->name, std::move(name));
  return absl::OkStatus();
}

absl::Status Settings::SetPriority(int priority, Changes* old) {
  absl::StatusOr<int> before = 0;
  if (old != nullptr) {
    before = backend::ReadPriority(thread_);
    if (!before.ok()) return Annotate("priority", before.status());
    const bool must_be_undoable = old == originals_.get();
    if (must_be_undoable &&
        !backend::CanUndoPriority(thread_, *before, priority)) {
      return absl::PermissionDeniedError(
          "priority: the OS would not let a pool's worker be raised again");
    }
  }
  if (absl::Status status = backend::ApplyPriority(thread_, priority);
      !status.ok()) {
    return Annotate("priority", status);
  }
  priority_ = priority;
  if (old != nullptr) Remember(old->priority, *before);
  return absl::OkStatus();
}

absl::Status Settings::SetAffinity(std::vector<int> cpus, Changes* old) {
  if (cpus.empty()) return absl::InvalidArgumentError("affinity: no CPU given");
  std::ranges::sort(cpus);
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());

  absl::StatusOr<std::vector<int>> before = backend::ReadAffinity(thread_);
  absl::Status status = before.status();
  if (status.ok()) status = backend::ApplyAffinity(thread_, cpus);
  if (!status.ok()) return Annotate("affinity", status);

  // A container's limits narrow a request without a word.
  const absl::StatusOr<std::vector<int>> after = backend::ReadAffinity(thread_);
  if (!after.ok() || *after != cpus) {
    backend::ApplyAffinity(thread_, *before).IgnoreError();
    if (!after.ok()) return Annotate("affinity", after.status());
    return absl::InvalidArgumentError(
        absl::StrCat("affinity: of CPUs ", absl::StrJoin(cpus, ","),
                     " the process may use only ", absl::StrJoin(*after, ",")));
  }
  RememberAffinity(std::move(cpus));
  if (old != nullptr) Remember(old->affinity, *std::move(before));
  return absl::OkStatus();
}

absl::Status Settings::SetForeground(bool foreground, Changes* old) {
  if (foreground == (ticket_ != nullptr)) return absl::OkStatus();
  if (foreground) {
    const ForegroundTicket::Issuer issue = ForegroundTicket::issuer;
    if (issue != nullptr) ticket_ = issue(thread_);
    if (ticket_ == nullptr) {
      return absl::FailedPreconditionError(
          "foreground: no weft::MainScope is alive");
    }
  } else {
    std::exchange(ticket_, nullptr)->Return(/*has_finished=*/false);
  }
  if (old != nullptr) Remember(old->foreground, !foreground);
  return absl::OkStatus();
}

void Settings::RememberAffinity(std::vector<int> cpus) {
  const std::unique_lock no_fork = Registry::PreventFork();
  affinity_.swap(cpus);
}

Priority Settings::priority() {
  if (is_open_) {
    if (const absl::StatusOr<int> now = backend::ReadPriority(thread_);
        now.ok()) {
      priority_ = *now;
    }
  }
  if (!priority_) return Priority::kNormal;
  // At the ends of the OS's range levels coincide; the mildest one wins.
  return static_cast<Priority>(
      std::ranges::min({0, -1, 1, -2, 2}, {}, [this](int level) {
        return std::abs(backend::PriorityForLevel(level) - *priority_);
      }));
}

std::vector<int> Settings::affinity() {
  if (is_open_) {
    if (absl::StatusOr<std::vector<int>> now = backend::ReadAffinity(thread_);
        now.ok()) {
      RememberAffinity(*std::move(now));
    }
  }
  return affinity_;
}

absl::Duration Settings::cpu_time() {
  if (is_open_) cpu_time_ = backend::ReadCpuTime(thread_);
  return cpu_time_;
}

}  // namespace weft::internal
