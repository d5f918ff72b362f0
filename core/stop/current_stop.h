// Finding the StopState for the current work, or for a token.

#ifndef WEFT_CORE_STOP_CURRENT_STOP_H_
#define WEFT_CORE_STOP_CURRENT_STOP_H_

#include <stop_token>

#include "absl/status/status.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

// These three may allocate, and throw.

StopState& CurrentStop();
// For `work`, which is the caller's own thread if it is null.
StopState& StopOf(Work* work);
// A state that is stopped when `token` is, and whose token that is.
StopPtr StopOf(const std::stop_token& token);

// What a stop makes `call` give.
absl::Status StoppedError(const char* call);

// Makes `work` the caller's current work for a scope.
class WorkScope {
 public:
  WorkScope(ThreadState& thread, Work& work)
      : thread_(thread), outer_(thread.work) {
    thread.work = &work;
  }
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope() { thread_.work = outer_; }

  Work* outer() const { return outer_; }

 private:
  ThreadState& thread_;
  Work* const outer_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_STOP_CURRENT_STOP_H_
