#include "weft/synchronization_context.h"

#include <exception>
#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "weft/backend.h"
#include "weft/binding/exceptions.h"
#include "weft/context/thread_context.h"
#include "weft/thread/spin.h"

namespace weft {
namespace {

struct Reply {
  bool has_run = false;
  std::exception_ptr exception;
  absl::Notification is_over;
};

// Wakes the sender when the work is destroyed, whether or not it has run.
struct Notify {
  void operator()(Reply* reply) const { reply->is_over.Notify(); }
};

}  // namespace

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

absl::Status SynchronizationContext::Send(absl::FunctionRef<void()> work) {
  if (RunsOnCaller()) {
    work();
    return absl::OkStatus();
  }
  const backend::NoCancellation no_cancellation;
  Reply reply;
  absl::Status status = PostForSend(
      [&work, pending = std::unique_ptr<Reply, Notify>(&reply)]() mutable {
        pending->exception = internal::Catch(work);
        pending->has_run = true;
        pending.reset();
      },
      reply.is_over);
  if (!status.ok()) return status;
  internal::Rethrow(std::move(reply.exception));
  if (reply.has_run) return absl::OkStatus();
  return absl::AbortedError("weft: Send: the work was thrown away unfinished");
}

absl::Status SynchronizationContext::PostForSend(
    absl::AnyInvocable<void() &&> work, const absl::Notification& is_over) {
  absl::Status status = Post(std::move(work));
  if (!internal::SpinUntil([&] { return is_over.HasBeenNotified(); })) {
    is_over.WaitForNotification();
  }
  return status;
}

}  // namespace weft
