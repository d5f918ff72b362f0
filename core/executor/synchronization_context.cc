#include "weft/synchronization_context.h"

#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"
#include "weft/context/thread_context.h"
#include "weft/seam/cancellation.h"
#include "weft/thread/event.h"

namespace weft {
namespace {

struct Reply {
  bool has_run = false;
  internal::Failure failure;
  internal::Event is_over;
};

// Wakes the sender when the work is destroyed, whether or not it has run.
struct Notify {
  void operator()(Reply* reply) const { reply->is_over.Set(); }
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
        pending->failure.exception = internal::Catch(work);
        pending->has_run = true;
        pending.reset();
      },
      reply.is_over);
  if (!status.ok()) return status;
  if (reply.has_run) return std::move(reply.failure).Deliver();
  return absl::AbortedError("weft: Send: the work was thrown away unfinished");
}

absl::Status SynchronizationContext::PostForSend(
    absl::AnyInvocable<void() &&> work, internal::Event& is_over) {
  absl::Status status = Post(std::move(work));
  is_over.Wait();
  return status;
}

}  // namespace weft
