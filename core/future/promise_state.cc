#include "weft/future/promise_state.h"

#include "absl/status/status.h"
#include "weft/binding/exceptions.h"
#include "weft/executor/task.h"

namespace weft::internal {

void PromiseState::Break() {
  const Pinned<> promises_own(this);
  const bool has_no_future = HandOut();
  if (Claim()) {
    // With no result at all, it is kAborted too, but is not logged.
    if (!has_no_future) {
      Catch([this] {
        Fail(absl::AbortedError("weft: the Promise was destroyed unset"));
      });
    }
    Complete();
  }
  if (has_no_future) Abandon();
}

void PromiseState::OnStopRequest() {
  if (!Claim()) return;
  Fail(NotRunError());
  Complete();
}

}  // namespace weft::internal
