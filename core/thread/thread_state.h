// All that weft keeps for one thread, in one allocation with its callable.
//
//   Part          Its job                                Ends with
//   Identity      id, name, where it was started         this object
//   Settings      priority, affinity, foreground         this object
//   Lifecycle     the steps from start to finish         this object
//   SharedResult  the callable, and what it left behind  its last holder
//   OsThread      the OS's handle, and the stack         its last holder
//
// This object itself is held by the owner, by the thread until it departs, and
// by each ThreadRef. Join and Detach differ only in whether the owner waits
// before it lets go, so no order of start, finish, Detach and destruction is a
// special case.

#ifndef WEFT_CORE_THREAD_THREAD_STATE_H_
#define WEFT_CORE_THREAD_THREAD_STATE_H_

#include <cstddef>
#include <mutex>
#include <stop_token>
#include <utility>

#include "absl/functional/function_ref.h"
#include "weft/base/ref_count.h"
#include "weft/seam/threads.h"
#include "weft/shared/list.h"
#include "weft/thread/activity.h"
#include "weft/thread/body.h"
#include "weft/thread/event.h"
#include "weft/thread/identity.h"
#include "weft/thread/lifecycle.h"
#include "weft/thread/observer.h"
#include "weft/thread/os_thread.h"
#include "weft/thread/settings.h"
#include "weft/thread/shared_result.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_ptr.h"

namespace weft::internal {

class ThreadState : public ObservedThread {
 public:
  // See AllocateThread. `construct` may return null, for no body.
  static ThreadPtr New(size_t body_size, size_t body_alignment,
                       absl::FunctionRef<Body*(void* place)> construct);

  // The caller's state, or null if it has none yet.
  static ThreadState* Current() {
    return static_cast<ThreadState*>(backend::CurrentThread());
  }
  // The same, adopting the caller if need be. Null if there is no room.
  static ThreadState* CurrentOrNull();
  // The same, but running out of room is fatal.
  static ThreadState& CurrentOrDie();

  Identity& identity() { return identity_; }
  const Identity& identity() const { return identity_; }
  Settings& settings() { return settings_; }
  Lifecycle& lifecycle() { return lifecycle_; }
  const Lifecycle& lifecycle() const { return lifecycle_; }
  SharedResult& result() { return result_; }
  OsThread& os_thread() { return os_thread_; }

  // The thread's lock. It guards the settings, and the thread cannot finish
  // while it is held.
  std::unique_lock<std::mutex> Lock() { return std::unique_lock(mutex_); }

  ThreadPtr Share() {
    Retain();
    return ThreadPtr(this);
  }

  // True in the child of a fork, for every thread but the one that forked.
  bool is_inherited() const { return is_inherited_; }

  // Returns true for the first request.
  bool RequestStop();
  bool stop_requested() const;
  StopSlot& stop() { return stop_; }
  std::stop_token stop_token();
  // The creator's source, which takes the place of `stop()`. Usually empty.
  const std::stop_source& stop_source() const { return stop_source_; }
  // Before the start. One gives the body's token a source of the caller's, and
  // the other makes the token if the body takes one.
  void set_stop_source(std::stop_source source) {
    stop_source_ = std::move(source);
  }
  void PrepareStopToken();

  // Null while the current work is the thread's own. Only the thread uses it.
  Work* work = nullptr;
  Activity activity;
  // Set as it departs. Its owner may have left a WakeUp there.
  Event departed;

  // For the registry, whose lock keeps this object's memory. TryShare gives
  // null if the last reference has gone.
  ThreadPtr TryShare() {
    return ThreadPtr(references_.TryRetain() ? this : nullptr);
  }
  void RecoverFromFork();
  Link<ThreadState> link_in_registry;

 private:
  friend class Lifecycle;

  friend struct ThreadReleaser;

  ThreadState(Body* body, size_t alignment);
  virtual ~ThreadState() = default;

  void Run() override { lifecycle_.Run(); }
  void Finish() override { lifecycle_.Finish(); }
  void Depart() override;
  // Virtual, so that a ThreadRef may end in another copy of weft.
  virtual void Delete();

  void Retain() { references_.Retain(); }
  void Register();

  RefCount references_{1};
  bool is_registered_ = false;
  bool is_inherited_ = false;
  StopSlot stop_;
  std::stop_source stop_source_{std::nostopstate};
  const size_t alignment_;

  std::mutex mutex_;

  Identity identity_;
  Settings settings_{*this};
  Lifecycle lifecycle_{*this};
  OsThread os_thread_{*this};
  SharedResult result_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_THREAD_STATE_H_
