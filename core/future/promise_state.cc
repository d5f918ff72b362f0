#include "weft/future/promise_state.h"

#include "absl/status/status.h"
#include "weft/binding/exceptions.h"
#include "weft/executor/task.h"

namespace weft::internal {

bool PromiseState::ClaimFor(const absl::Status& outcome) {
  // A stop reaches the token first, and only then claims the result.
  if (!stop.stop_requested() && Claim()) return true;
  if (!outcome.ok() && stop.stop_requested()) Report({.status = outcome});
  return false;
}

void PromiseState::Break() {
  const Pinned<> promises_own(this);
  const bool has_no_future = HandOut();
  if (Claim()) {
    if (stop.stop_requested()) {
      Fail(NotRunError());  // The producer saw its token stop, and gave up.
    } else if (!has_no_future) {  // Otherwise there is no failure to log.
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
