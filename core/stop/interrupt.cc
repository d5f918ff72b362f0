// OnInterrupt. Each registration has a thread that waits for the interrupt and
// then runs its function, so none can hold up another. They all wait behind one
// more thread, which waits for the backend.

#include <memory>
#include <mutex>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weft/base/annotate.h"
#include "weft/binding/exceptions.h"
#include "weft/registration.h"
#include "weft/seam/interrupts.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/stop.h"
#include "weft/thread.h"
#include "weft/thread/parker.h"

namespace weft {
namespace {

struct Interrupts {
  void AfterFork() {
    if (users > 0) backend::ReleaseInterrupts();
    std::construct_at(this);  // The watcher is the parent's.
  }

  int users = 0;
  bool has_come = false;
  // Someone is starting or ending the watcher, and has let go of the lock.
  bool is_changing = false;
  Thread<> watcher;
};
using Shared = internal::ForkSafe<Interrupts>;

void Watch() {
  if (!backend::AwaitInterrupt()) return;
  Shared& shared = Shared::Get();
  const std::lock_guard lock(shared.mutex);
  shared.has_come = true;
  shared.changed.notify_all();
}

absl::Status StartWatching(Thread<>& watcher) {
  if (absl::Status status = backend::CatchInterrupts(); !status.ok()) {
    return status;
  }
  absl::StatusOr<Thread<>> thread =
      absl::Status(absl::StatusCode::kResourceExhausted, "");
  internal::Catch([&] {
    thread = Spawn({.name = "weft-interrupt", .flow_context = false}, Watch);
  });
  if (!thread.ok()) {
    backend::ReleaseInterrupts();
    return thread.status();
  }
  watcher = *std::move(thread);
  return absl::OkStatus();
}

// Counts a user in or out. The first starts the watcher and the last ends it.
absl::Status ChangeUsers(int change) {
  Shared& shared = Shared::Get();
  std::unique_lock lock(shared.mutex);
  internal::Await(shared.changed, lock, [&] { return !shared.is_changing; });
  const bool is_first = shared.users == 0;
  shared.users += change;
  if (!is_first && shared.users > 0) return absl::OkStatus();

  shared.is_changing = true;
  lock.unlock();
  absl::Status status;
  if (is_first) {
    status = StartWatching(shared.watcher);
  } else {
    backend::EndInterruptWait();
    shared.watcher = {};
    backend::ReleaseInterrupts();
  }
  lock.lock();
  if (!status.ok()) shared.users = 0;
  if (shared.users == 0) shared.has_come = false;
  shared.is_changing = false;
  shared.changed.notify_all();
  return status;
}

class Entry {
 public:
  absl::Status Start(absl::AnyInvocable<void() &&> f) {
    if (absl::Status status = ChangeUsers(+1); !status.ok()) return status;
    is_counted_ = true;
    auto thread = Spawn({.name = "weft-on-interrupt"},
                        [is_removed = is_removed_, f = std::move(f)]() mutable {
                          if (AwaitInterrupt(*is_removed)) std::move(f)();
                        });
    if (!thread.ok()) return thread.status();
    thread_ = *std::move(thread);
    return absl::OkStatus();
  }

  ~Entry() {
    if (!is_counted_ || witness_.is_inherited() ||
        backend::OtherThreadsWereKilled()) {
      return;
    }
    Shared& shared = Shared::Get();
    {
      const std::lock_guard lock(shared.mutex);
      *is_removed_ = true;
      shared.changed.notify_all();
    }
    thread_ = {};
    ChangeUsers(-1).IgnoreError();  // Counting out cannot fail.
  }

 private:
  static bool AwaitInterrupt(const bool& is_removed) {
    Shared& shared = Shared::Get();
    std::unique_lock lock(shared.mutex);
    internal::Await(shared.changed, lock,
                    [&] { return shared.has_come || is_removed; });
    return shared.has_come;
  }

  const internal::ForkWitness witness_;
  const std::shared_ptr<bool> is_removed_ = std::make_shared<bool>(false);
  bool is_counted_ = false;
  Thread<> thread_;
};

}  // namespace

absl::StatusOr<Registration> OnInterrupt(absl::AnyInvocable<void() &&> f) {
  if (f == nullptr) {
    return absl::InvalidArgumentError("weft: OnInterrupt: empty function");
  }
  auto entry = std::make_unique<Entry>();
  if (const absl::Status status = entry->Start(std::move(f)); !status.ok()) {
    return internal::Annotate("weft: OnInterrupt", status);
  }
  return Registration(entry.release(), [](const void* ended) {
    delete static_cast<const Entry*>(ended);
  });
}

}  // namespace weft
