#include "weft/thread/owner.h"

#include <algorithm>
#include <source_location>
#include <vector>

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
#include "weft/thread/untimed_wait.h"
#include "weft/thread/wake_up.h"

namespace weft::internal {
namespace {

// Nothing can interrupt the OS's own wait. So the long part of this one is for
// the thread's departure, after which its exit is near.
class ExitWait final : public UntimedWait {
 public:
  ExitWait(ThreadState& thread, const char* call, InCycle in_cycle,
           Resource also_needs)
      : UntimedWait({.call = call, .thread = thread.identity().id()}, in_cycle),
        thread_(thread),
        also_needs_(also_needs) {}

 private:
  bool Sleep(absl::Duration timeout) override {
    OsThread& os_thread = thread_.os_thread();
    if (timeout != absl::InfiniteDuration() ||
        backend::OtherThreadsWereKilled() ||
        !thread_.departed.Subscribe(&wake_up_)) {
      return os_thread.WaitFor(timeout);
    }
    const absl::Duration slice =
        backend::GetTraits().kills_threads ? absl::Seconds(1) : timeout;
    bool has_exited = false;
    while (!has_exited && !wake_up_.AwaitEither(slice)) {
      has_exited = os_thread.WaitFor(absl::ZeroDuration());
    }
    if (thread_.departed.Unsubscribe(&wake_up_)) return has_exited;
    wake_up_.AwaitEnd();
    return os_thread.WaitFor(timeout);
  }
  void ListNeeds(std::vector<Resource>& resources) override {
    resources = {&thread_, also_needs_};
  }
  void Interrupt() override { wake_up_.Interrupt(); }

  ThreadState& thread_;
  const Resource also_needs_;
  WakeUp wake_up_;
};

}  // namespace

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

absl::Status Owner::PrepareToJoin(const char* call) const {
  const absl::Status status = CheckJoinable(call);
  return status.ok() ? AwaitExit(call, InCycle::kFails) : status;
}

absl::Status Owner::AwaitExit(const char* call, InCycle in_cycle,
                              const void* also_needs) const {
  if (thread().is_inherited() || thread().os_thread().IsCaller() ||
      thread().os_thread().has_exited()) {
    return absl::OkStatus();
  }
  return ExitWait(thread(), call, in_cycle, also_needs).Run();
}

void Owner::Join() const {
  AwaitExit("Join", InCycle::kWaits).IgnoreError();
  thread().os_thread().Release();
}

void Owner::Detach() const {
  thread().result().Release();
  thread().os_thread().Release();
}

void Owner::Dispose() const {
  if (!backend::OtherThreadsWereKilled()) {
    RequestStop();
    AwaitExit("~Thread", InCycle::kWaits).IgnoreError();
  }
  Detach();
}

bool Owner::WaitFor(absl::Duration timeout) const {
  // Where Join would fail, it would not block.
  if (timeout == absl::InfiniteDuration()) {
    AwaitExit("WaitFor", InCycle::kFails).IgnoreError();
    return true;
  }
  const WaitNote note({.call = "WaitFor", .thread = thread().identity().id()});
  OsThread& os_thread = thread().os_thread();
  return thread().is_inherited() || os_thread.IsCaller() ||
         os_thread.WaitFor(timeout);
}

bool Owner::WaitUntil(absl::Time deadline) const {
  if (deadline == absl::InfiniteFuture())
    return WaitFor(absl::InfiniteDuration());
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
