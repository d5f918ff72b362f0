// The state of a coroutine's Future.
//
// While the coroutine runs, its own frame of bindings is on top of the thread's
// context, and it is the thread's current work. Each suspension takes both off
// again. To wait for something of weft's it makes a Resumption, which is a
// continuation whose work is to resume it.

#ifndef WEFT_CORE_FUTURE_COROUTINE_H_
#define WEFT_CORE_FUTURE_COROUTINE_H_

#include <coroutine>
#include <cstddef>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/context/propagators.h"
#include "weft/context/thread_context.h"
#include "weft/executor/task.h"
#include "weft/future/dependent.h"
#include "weft/future/place.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

class Resumption;

class Coroutine : public Dependent, private Work {
 public:
  // Takes the caller's context.
  Coroutine();
  void set_handle(std::coroutine_handle<> handle) { handle_ = handle; }

  // Whenever it starts or goes on. Both do nothing if it has not left. Only the
  // first can throw, and it has then done the second.
  void Enter();
  void Attach();
  // Before it suspends. If it throws, nothing has changed.
  void Leave();

  // Each of these leaves and arranges to be resumed, or returns false to go on
  // at once. The last two store what the co_await is to give.
  bool SuspendFor(OwnedTask& awaited);
  bool SuspendToMove(Place where, absl::Status& outcome);
  bool SuspendToSleep(absl::Duration duration, absl::Status& outcome);

  // At the final suspension. Destroys the frame, and has the Future made ready.
  void End();
  // From the promise's destructor, in case another library destroyed the frame.
  void OnFrameDestroyed();

 private:
  friend class Resumption;

  FutureTask* input(size_t index) const final;
  StopState& GetStop() final;
  bool can_suspend() const final { return true; }

  Pinned<Resumption> Suspend(Place where);
  void FollowPool();
  void Detach();
  void TearDown();

  std::coroutine_handle<> handle_;  // Null once the frame is being destroyed.
  ContextFrame frame_;
  Entrances entrances_;

  ThreadState* thread_ = nullptr;  // Null while it is suspended.
  // While it runs, the work that it interrupted. Otherwise its own innermost:
  // itself, or a ScopedStopToken.
  Work* other_work_ = this;
  TaskName other_task_;  // While it runs, the task that it interrupted.
  bool has_left_ = false;
  // If a Resumption is running it: where to say that it has ended.
  FutureTask** ended_ = nullptr;

  // While it is on a pool and has a token, that pool's stop is its own.
  const Executor* followed_pool_ = nullptr;
  StopPtr pool_follower_;

  Pinned<> resumption_;  // The latest. Guarded by the lock.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_COROUTINE_H_
