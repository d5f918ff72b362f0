#include "weft/synchronization_context.h"

#include <memory>
#include <optional>
#include <source_location>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/context/thread_context.h"
#include "weft/seam/cancellation.h"
#include "weft/thread/activity.h"
#include "weft/thread/event.h"

namespace weft {

SynchronizationContext* SynchronizationContext::Current() {
  internal::ThreadContext* const thread =
      internal::ThreadContext::CurrentOrNull();
  return thread != nullptr ? thread->bound().synchronization_context : nullptr;
}

SynchronizationContext* SynchronizationContext::SetCurrent(
    SynchronizationContext* context) {
  return std::exchange(
      internal::ThreadContext::Current().bound().synchronization_context,
      context);
}

absl::Status SynchronizationContext::SendForStatus(
    absl::FunctionRef<absl::Status()> work, std::source_location where) {
  if (RunsOnCaller()) return work();
  const backend::NoCancellation no_cancellation;
  std::optional<internal::Failure> outcome;
  absl::Status status = PostAndWait(
      [&] {
        internal::Failure failure;
        failure.exception = internal::Catch([&] { failure.status = work(); });
        outcome = std::move(failure);
      },
      where);
  if (!status.ok()) return status;
  if (outcome) return std::move(*outcome).Deliver();
  return absl::AbortedError("weft: Send: the work was thrown away unfinished");
}

absl::Status SynchronizationContext::PostAndWait(
    absl::FunctionRef<void()> work, std::source_location /*where*/) {
  // Sets the event when the work is destroyed, whether or not it has run.
  struct Setter {
    void operator()(internal::Event* event) const { event->Set(); }
  };
  internal::Event is_over;
  absl::Status status = Post(
      [work,
       pending = std::unique_ptr<internal::Event, Setter>(&is_over)]() mutable {
        work();
        pending.reset();
      });
  const internal::WaitNote note({.call = "Send"});
  is_over.Wait();
  return status;
}

}  // namespace weft
