// The lifetime of a thread. All of its rules are here.
//
// Three things are shared, and each goes with the last of its holders:
//
//   What           Held by                     The last holder
//   the result     the owner; the thread,      reports a failure that nobody
//                  until its body is done      collected, and destroys it
//   the OS thread  the owner; the thread,      has the backend release it
//                  until it departs; a
//                  MainScope that waits for it
//   this object    all of those, and each      deletes it
//                  ThreadRef
//
// Join and Detach differ only in whether the owner waits before letting go, so
// no order of start, finish, Detach and destruction is special. Each count is
// dropped with acquire-release order: a holder's writes come before its drop,
// and the last holder's clean-up comes after every drop.
//
// The creator holds `mutex_` from before the OS thread exists until it is set
// up. The thread takes it before it finishes, and before the body if an option
// may yet fail. So a start that works waits for the thread only for on_start.

#ifndef WEFT_CORE_THREAD_THREAD_STATE_H_
#define WEFT_CORE_THREAD_THREAD_STATE_H_

#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <source_location>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/options.h"
#include "weft/shared/list.h"
#include "weft/thread/attachment.h"
#include "weft/thread/settings.h"

namespace weft::internal {

class ThreadState;

struct Releaser {
  void operator()(ThreadState* state) const;
};

// One hold on the object.
template <typename State = ThreadState>
using StatePtr = std::unique_ptr<State, Releaser>;

// Stands for an adopted thread as it is, and for a weft thread once a subclass
// has added the callable and the result.
class ThreadState : public backend::NativeThread {
 public:
  ThreadState();
  ThreadState(const ThreadState&) = delete;
  ThreadState& operator=(const ThreadState&) = delete;

  // The caller's state, or null if weft has not met it.
  static ThreadState* Current() {
    return static_cast<ThreadState*>(backend::CurrentThread());
  }
  // The same, adopting the caller if need be. Null if there is no room.
  static ThreadState* CurrentOrNull();
  // The same, but running out of room is fatal.
  static ThreadState& CurrentOrDie();

  // For the owner, who has the first hold -------------------------------------

  // Starts the thread, taking what it needs from `options`. On success the
  // owner must call Collect or Abandon, once.
  absl::Status Start(Options& options, std::source_location where);

  // Whether Join may be called: not by the thread itself, nor after a fork.
  absl::Status CheckJoinable();
  // Waits for the exit and lets go of the OS thread. Rethrows the body's
  // exception, or returns kAborted if there is no result to take.
  absl::Status Collect();
  // Lets go of the result and of the OS thread.
  void Abandon();
  // Requests a stop and abandons the thread, having waited if that is possible.
  void Dispose();
  // Return true once Collect will not block.
  bool WaitFor(absl::Duration timeout);
  bool WaitUntil(absl::Time deadline);

  // For any holder ------------------------------------------------------------

  StatePtr<> Share();
  bool RequestStop();
  bool stop_requested() const;
  bool has_finished() const { return phase_ == Phase::kFinished; }
  // A thread can outrun its creator. After this the backend's fields are set.
  void AwaitSetUp() {
    if (phase_ != Phase::kStarting) return;
    const std::lock_guard wait(mutex_);
  }
  bool is_inherited() const { return is_inherited_; }
  bool IsCaller() const;
  uint64_t id() const { return id_; }
  std::source_location spawned_at() const { return spawned_at_; }

  // Calls `f` with the settings, under the thread's lock.
  template <typename F>
  auto WithSettings(F f) {
    const std::lock_guard lock(mutex_);
    return f(settings_);
  }
  bool settings_are_changed() const { return settings_.is_changed(); }

  // Puts `weft: thread 7 "name": ` before a failure's message.
  absl::Status Annotate(const absl::Status& status);
  std::string Label();

  // A third hold on the OS thread, taken under the lock as it finishes, and
  // dropped by whoever first sees the exit. Returns false for an adopted
  // thread, whose exit only its creator can wait for.
  bool Watch();

  // Never blocks, so that any holder may call it beside the owner.
  bool HasExited();

  // For the thread itself -----------------------------------------------------

  // The caller's attachment of type `A`, or null if it has none.
  template <typename A>
  static A* Attached() {
    ThreadState* const state = Current();
    if (state == nullptr) return nullptr;
    return static_cast<A*>(state->attachments_[A::kLayer].get());
  }
  // The same, attaching one if need be. Null if there is no room.
  template <typename A>
  static A* Attach() {
    if (A* const attached = Attached<A>()) return attached;
    ThreadState* const state = CurrentOrNull();
    if (state == nullptr) return nullptr;
    state->attachments_[A::kLayer].reset(new (std::nothrow) A);
    return Attached<A>();
  }

  std::stop_token stop_token() const { return stop_source_.get_token(); }

  // Makes RequestStop act on `source`. Call it before Start.
  void set_stop_source(std::stop_source source) {
    stop_source_ = std::move(source);
  }

 protected:
  virtual ~ThreadState();

  virtual bool takes_token() const { return false; }
  virtual bool is_empty() const { return false; }
  virtual void Invoke() {}
  virtual void DestroyCall() {}
  virtual bool has_result() const { return false; }
  virtual absl::Status DropResult() { return absl::OkStatus(); }
  // On the thread, first thing, and then when the body is done, by any route.
  virtual void OnEntry() {}
  virtual void OnBodyDone() {}

  std::exception_ptr TakeException() { return std::exchange(exception_, {}); }

 private:
  friend class Registry;
  friend struct Releaser;
  struct Handshake;

  enum class Phase { kStarting, kRunning, kFinished };

  // How far the thread itself has come.
  enum class Step {
    kAtGate,
    kEntered,
    kInBody,
    kAfterBody,
    kBeforeOnExit,
    kLeaving,
  };

  absl::Status Create(Options& options);
  absl::Status AwaitAnswer(Handshake& handshake);
  void GiveUp(absl::Duration patience);
  void Register();
  void Run() override;
  void Finish() override;
  void Depart() override;
  void Answer(absl::Status status);
  void LeaveAttachments();
  void ReleaseResult();
  void ReleaseOsThread();
  void Unwatch();
  bool AwaitExit(absl::Duration timeout);
  bool TryRetain();
  void RecoverFromFork();

  std::atomic<int> object_holds_ = 1;
  std::atomic<int> result_holds_ = 2;
  std::atomic<int> os_thread_holds_ = 1;
  std::atomic<Phase> phase_ = Phase::kStarting;

  // Set before the thread exists, and then its alone.
  std::array<std::unique_ptr<Attachment>, kLayerCount> attachments_;
  bool waits_at_gate_ = false;
  bool names_itself_ = false;
  bool catches_ = false;
  Step step_ = Step::kAtGate;
  std::chrono::steady_clock::time_point entered_at_;  // Long ago, if adopted.
  std::fenv_t float_environment_;
  Handshake* handshake_ = nullptr;
  std::function<void()> on_exit_;
  std::exception_ptr exception_;  // Part of the result.

  // Constant once others can see them.
  const uint64_t id_;
  bool is_adopted_ = false;
  bool is_registered_ = false;
  bool is_inherited_ = false;  // Left behind by a fork.
  std::source_location spawned_at_;
  std::stop_source stop_source_{std::nostopstate};  // Only if the body listens.

  std::atomic<bool> stop_requested_ = false;

  std::mutex mutex_;
  bool is_refused_ = false;  // The start failed after the thread was created.
  Settings settings_{*this};

  std::mutex exit_mutex_;  // Only one thread at a time may ask the OS.
  std::atomic<bool> has_exited_ = false;
  std::atomic<bool> is_watched_ = false;

  Link<ThreadState> link_;  // The registry's.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_THREAD_STATE_H_
