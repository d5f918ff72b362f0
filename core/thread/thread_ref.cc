#include "weft/thread_ref.h"

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/options.h"
#include "weft/thread/registry.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace {

using internal::Settings;

// Reads a setting, or gives that type's zero if there is no thread.
template <typename Getter>
auto Read(const internal::StatePtr<>& state, Getter getter) {
  const auto read = [&](Settings& settings) { return (settings.*getter)(); };
  using Value = decltype(state->WithSettings(read));
  return state != nullptr ? state->WithSettings(read) : Value();
}

}  // namespace

ThreadRef::ThreadRef(const ThreadRef& other)
    : state_(other.state_ != nullptr ? other.state_->Share() : nullptr) {}

ThreadRef& ThreadRef::operator=(const ThreadRef& other) {
  return *this = ThreadRef(other);
}

uint64_t ThreadRef::id() const { return state_ != nullptr ? state_->id() : 0; }

uint64_t ThreadRef::os_id() const {
  if (state_ == nullptr) return 0;
  state_->AwaitSetUp();
  return state_->os_id;
}

size_t ThreadRef::stack_size() const {
  if (state_ == nullptr) return 0;
  state_->AwaitSetUp();
  return state_->stack_size;
}

std::source_location ThreadRef::spawned_at() const {
  return state_ != nullptr ? state_->spawned_at() : std::source_location();
}

ThreadRef::State ThreadRef::state() const {
  if (state_ == nullptr || state_->has_finished()) return State::kFinished;
  return state_->stop_requested() ? State::kStopRequested : State::kRunning;
}

std::string ThreadRef::name() const { return Read(state_, &Settings::name); }

Priority ThreadRef::priority() const {
  return Read(state_, &Settings::priority);
}

std::vector<int> ThreadRef::affinity() const {
  return Read(state_, &Settings::affinity);
}

bool ThreadRef::foreground() const {
  return Read(state_, &Settings::foreground);
}

absl::Duration ThreadRef::cpu_time() const {
  return Read(state_, &Settings::cpu_time);
}

bool ThreadRef::RequestStop() const {
  return state_ != nullptr && state_->RequestStop();
}

absl::Status ThreadRef::SetName(std::string name) const {
  return Change({.name = std::move(name)});
}

absl::Status ThreadRef::SetPriority(Priority priority) const {
  if (const absl::Status status = internal::CheckPriority(priority);
      !status.ok()) {
    return state_ != nullptr ? state_->Annotate(status) : Change({});
  }
  return Change(
      {.priority = backend::PriorityForLevel(static_cast<int>(priority))});
}

absl::Status ThreadRef::SetAffinity(std::vector<int> cpus) const {
  return Change({.affinity = std::move(cpus)});
}

absl::Status ThreadRef::SetForeground(bool foreground) const {
  return Change({.foreground = foreground});
}

absl::Status ThreadRef::Change(internal::Changes changes) const {
  if (state_ == nullptr) {
    return absl::FailedPreconditionError("weft: the ThreadRef has no thread");
  }
  return state_->Annotate(state_->WithSettings(
      [&](Settings& settings) { return settings.Change(std::move(changes)); }));
}

ThreadRef CurrentThread() {
  return ThreadRef(internal::ThreadState::CurrentOrDie().Share());
}

std::vector<ThreadRef> ListThreads() {
  internal::ThreadState::CurrentOrDie().AwaitSetUp();  // Includes the caller.
  std::vector<internal::StatePtr<>> live = internal::Registry::Live();
  std::vector<ThreadRef> refs;
  refs.reserve(live.size());
  for (internal::StatePtr<>& state : live) refs.emplace_back(std::move(state));
  return refs;
}

}  // namespace weft
