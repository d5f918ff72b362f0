#include "weft/thread_ref.h"

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/options.h"
#include "weft/seam/settings.h"
#include "weft/thread/registry.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_ptr.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace {

using internal::Settings;
using internal::ThreadPtr;

// Reads a setting, or gives that type's zero if there is no thread.
template <typename Getter>
std::invoke_result_t<Getter, Settings&> Read(const ThreadPtr& thread,
                                             Getter getter) {
  if (thread == nullptr) return {};
  const std::unique_lock lock = thread->Lock();
  return (thread->settings().*getter)();
}

absl::Status Change(const ThreadPtr& thread, internal::Changes changes) {
  if (thread == nullptr) {
    return absl::FailedPreconditionError("weft: the ThreadRef has no thread");
  }
  const std::unique_lock lock = thread->Lock();
  return thread->identity().Annotate(
      thread->settings().Change(std::move(changes)));
}

}  // namespace

ThreadRef::ThreadRef(const ThreadRef& other)
    : thread_(other.thread_ != nullptr ? other.thread_->Share() : nullptr) {}

ThreadRef& ThreadRef::operator=(const ThreadRef& other) {
  return *this = ThreadRef(other);
}

uint64_t ThreadRef::id() const {
  return thread_ != nullptr ? thread_->identity().id() : 0;
}

uint64_t ThreadRef::os_id() const {
  if (thread_ == nullptr) return 0;
  thread_->lifecycle().AwaitSetUp();
  return thread_->os_id;
}

size_t ThreadRef::stack_size() const {
  if (thread_ == nullptr) return 0;
  thread_->lifecycle().AwaitSetUp();
  return thread_->stack_size;
}

std::source_location ThreadRef::spawned_at() const {
  return thread_ != nullptr ? thread_->identity().spawned_at()
                            : std::source_location();
}

ThreadRef::State ThreadRef::state() const {
  if (thread_ == nullptr || thread_->lifecycle().has_finished()) {
    return State::kFinished;
  }
  return thread_->stop_requested() ? State::kStopRequested : State::kRunning;
}

std::string ThreadRef::name() const {
  if (thread_ == nullptr) return {};
  const std::unique_lock lock = thread_->Lock();
  return thread_->identity().locked_name();
}

Priority ThreadRef::priority() const {
  return Read(thread_, &Settings::priority);
}

std::vector<int> ThreadRef::affinity() const {
  return Read(thread_, &Settings::affinity);
}

bool ThreadRef::foreground() const {
  return Read(thread_, &Settings::foreground);
}

absl::Duration ThreadRef::cpu_time() const {
  return Read(thread_, &Settings::cpu_time);
}

bool ThreadRef::RequestStop() const {
  return thread_ != nullptr && thread_->RequestStop();
}

absl::Status ThreadRef::SetName(std::string name) const {
  return Change(thread_, {.name = std::move(name)});
}

absl::Status ThreadRef::SetPriority(Priority priority) const {
  if (thread_ == nullptr) return Change(thread_, {});
  const absl::Status status = internal::CheckPriority(priority);
  if (!status.ok()) return thread_->identity().Annotate(status);
  const int level = static_cast<int>(priority);
  return Change(thread_, {.priority = backend::PriorityForLevel(level)});
}

absl::Status ThreadRef::SetAffinity(std::vector<int> cpus) const {
  return Change(thread_, {.affinity = std::move(cpus)});
}

absl::Status ThreadRef::SetForeground(bool foreground) const {
  return Change(thread_, {.foreground = foreground});
}

ThreadRef CurrentThread() {
  return ThreadRef(internal::ThreadState::CurrentOrDie().Share());
}

std::vector<ThreadRef> ListThreads() {
  // So that the list includes the caller.
  internal::ThreadState::CurrentOrDie().lifecycle().AwaitSetUp();
  std::vector<ThreadPtr> running = internal::RunningThreads();
  std::vector<ThreadRef> refs;
  refs.reserve(running.size());
  for (ThreadPtr& thread : running) refs.emplace_back(std::move(thread));
  return refs;
}

}  // namespace weft
