// The state of a Promise.

#ifndef WEFT_CORE_FUTURE_PROMISE_STATE_H_
#define WEFT_CORE_FUTURE_PROMISE_STATE_H_

#include <atomic>

#include "absl/status/status.h"
#include "weft/executor/task.h"
#include "weft/future/dependent.h"

namespace weft::internal {

class PromiseState : public Dependent {
 public:
  // Returns true for the first caller, who must give it a result and complete
  // it. If a stop came first, nobody can collect `outcome`, so that is logged.
  bool ClaimFor(const absl::Status& outcome);
  // Returns true for the first caller, who becomes its owner.
  bool HandOut() { return !is_handed_out_.exchange(true); }
  // As the Promise is destroyed.
  void Break();

 private:
  bool Claim() { return !is_claimed_.exchange(true); }
  void OnStopRequest() final;
  absl::Status Help() final { return absl::OkStatus(); }

  std::atomic<bool> is_claimed_ = false;
  std::atomic<bool> is_handed_out_ = false;
};

struct PromiseBreaker {
  void operator()(PromiseState* state) const { state->Break(); }
};

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_PROMISE_STATE_H_
