#include "weft/future/relay.h"

#include <mutex>
#include <utility>

#include "weft/executor/task.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

FutureTask* KeeperBase::Finish() {
  DropInput();
  std::unique_lock lock(mutex_);
  const Pinned<> kept = std::move(kept_);
  lock.unlock();
  kept->DestroyCall();
  if (StopState* const state = kept->stop.state()) state->End();
  return this;
}

// The coroutine may be using the token that the callable was given.
void KeeperBase::OnStopRequest() {
  std::unique_lock lock(mutex_);
  if (kept_ == nullptr) return;
  const Pinned<> kept = internal::Pin(*kept_);
  lock.unlock();
  kept->stop.RequestStop();
}

}  // namespace weft::internal
