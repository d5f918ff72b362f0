// Where work must run. This header also gives you RunLoop.

#ifndef WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_
#define WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <memory>
#include <source_location>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/notification.h"  // IWYU pragma: export
#include "weft/binding/call.h"
#include "weft/stop/work_status.h"

namespace weft {
namespace internal {
class Executor;
struct Place;
}  // namespace internal

// A place to run work, such as a UI thread. Derive from it to describe yours.
// The current one belongs to the thread, and does not flow.
class SynchronizationContext {
 public:
  virtual ~SynchronizationContext() = default;

  // The caller's, or null.
  static SynchronizationContext* Current();
  // Sets the caller's, which it does not own, and returns the one before.
  static SynchronizationContext* SetCurrent(SynchronizationContext* context);

  // Has `work` run there later, or says why it never will.
  virtual absl::Status Post(absl::AnyInvocable<void() &&> work) = 0;

  // The same, for work that takes a std::stop_token, or returns an absl::Status
  // or absl::StatusOr. A failure is logged with the place of this call,
  // kCancelled aside. A derived class offers it with `using
  // SynchronizationContext::Post;`.
  template <internal::NeedsWrapping F>
  absl::Status Post(
      F work, std::source_location where = std::source_location::current()) {
    if (internal::IsEmpty(work)) return Post(nullptr);
    return Post(internal::LoggingFailure(std::move(work), where));
  }

  // Does not compile: a coroutine would outlive its lambda's captures.
  template <internal::ReturnsFuture F>
  absl::Status Post(F /*work*/) {
    return internal::RejectFuture<F>();
  }

  // Runs `work` there and waits for it; from there, it runs at once. Gives the
  // status that it returns, if any, and rethrows what it throws. Otherwise
  // gives Post's failure, or kAborted if the work was thrown away. To break a
  // deadlock, a RunLoop withdraws work that has not started, and gives
  // kFailedPrecondition.
  template <typename F = absl::FunctionRef<void()>>
  absl::Status Send(
      F&& work, std::source_location where = std::source_location::current()) {
    return SendForStatus([&] { return internal::InvokeForStatus(work); },
                         where);
  }

 protected:
  virtual bool RunsOnCaller() const { return Current() == this; }

 private:
  friend struct internal::Place;

  // Null unless it is a RunLoop.
  virtual std::shared_ptr<internal::Executor> executor() const {
    return nullptr;
  }
  absl::Status SendForStatus(absl::FunctionRef<absl::Status()> work,
                             std::source_location where);
  // Posts `work`, and waits until nothing will touch it again.
  virtual absl::Status PostAndWait(absl::FunctionRef<void()> work,
                                   std::source_location where);
};

}  // namespace weft

// Last, because RunLoop derives from the class above.
#include "weft/run_loop.h"  // IWYU pragma: export

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_
