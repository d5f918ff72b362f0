#include "weft/thread/owner.h"

#include <algorithm>
#include <source_location>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/options.h"
#include "weft/seam/native_handle.h"
#include "weft/seam/process_exit.h"
#include "weft/thread/body.h"
#include "weft/thread/thread_ptr.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

ThreadState& Owner::thread() const {
  thread_->identity().CheckCopy();
  return *thread_;
}

absl::Status Owner::Start(Options& options, std::source_location where) const {
  if (has_thread()) return thread().lifecycle().Start(options, where);
  return absl::ResourceExhaustedError(absl::StrCat(
      "weft: thread \"", options.name, "\": no memory for its state"));
}

absl::Status Owner::CheckJoinable(const char* call) const {
  if (!has_thread()) return NotJoinableError(call);
  const char* const problem =
      thread().is_inherited()           ? "fork left it in the parent process"
      : thread().os_thread().IsCaller() ? "it cannot join itself"
                                        : nullptr;
  if (problem == nullptr) return absl::OkStatus();
  return thread().identity().Annotate(
      absl::FailedPreconditionError(absl::StrCat(call, ": ", problem)));
}

void Owner::Join() const {
  WaitFor(absl::InfiniteDuration());
  thread().os_thread().Release();
}

void Owner::Detach() const {
  thread().result().Release();
  thread().os_thread().Release();
}

void Owner::Dispose() const {
  if (!backend::OtherThreadsWereKilled()) {
    RequestStop();
    WaitFor(absl::InfiniteDuration());
  }
  Detach();
}

bool Owner::WaitFor(absl::Duration timeout) const {
  // Join would not block for these either: it fails at once.
  OsThread& os_thread = thread().os_thread();
  return thread().is_inherited() || os_thread.IsCaller() ||
         os_thread.WaitFor(timeout);
}

bool Owner::WaitUntil(absl::Time deadline) const {
  // In slices, in case someone sets the clock.
  while (!WaitFor(std::min(deadline - absl::Now(), absl::Seconds(10)))) {
    if (absl::Now() >= deadline) return false;
  }
  return true;
}

bool Owner::RequestStop() const { return thread().RequestStop(); }

NativeHandle Owner::native_handle() const { return thread().handle; }

ThreadPtr Owner::Share() const { return thread().Share(); }

Body& Owner::body() const { return thread().result().body(); }

absl::Status NotJoinableError(const char* call) {
  return absl::FailedPreconditionError(absl::StrCat(
      "weft: ", call, ": the Thread is empty, joined or detached"));
}

absl::Status SecondStartError() {
  return absl::FailedPreconditionError(
      "weft: Start: the UnstartedThread has been started already");
}

}  // namespace weft::internal
