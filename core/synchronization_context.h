// Where work must run. This header also gives you RunLoop.

#ifndef WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_
#define WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace weft {
namespace internal {
class Event;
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

  // Runs `work` there and waits for it; from there, it runs at once. Rethrows
  // what it throws. Gives Post's failure, or kAborted if it was thrown away.
  absl::Status Send(absl::FunctionRef<void()> work);

 protected:
  virtual bool RunsOnCaller() const { return Current() == this; }

 private:
  // Posts `work`, and waits until nothing will touch it again.
  virtual absl::Status PostForSend(absl::AnyInvocable<void() &&> work,
                                   internal::Event& is_over);
};

}  // namespace weft

// Last, because RunLoop derives from the class above.
#include "weft/run_loop.h"  // IWYU pragma: export

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_
