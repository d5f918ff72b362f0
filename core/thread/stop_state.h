// Whether one piece of work has been asked to stop, and who wants to know.
//
// It is std::stop_source with two additions. A waiter can listen to it without
// std::stop_callback, which can hang (see weft/shared/toolchain.h). And it can
// follow other states, so that they form a tree.
//
// Following is free until someone listens or takes a token. Until then, a state
// finds out by looking at its ancestors, and only if some stop has been
// requested since it last looked. After that it is *connected*: it is in its
// parents' lists, and a stop comes down to it.

#ifndef WEFT_CORE_THREAD_STOP_STATE_H_
#define WEFT_CORE_THREAD_STOP_STATE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>

#include "weft/base/ref_count.h"
#include "weft/shared/fork_safe.h"
#include "weft/shared/list.h"

namespace weft::internal {

class StopState;

struct StopReleaser {
  void operator()(StopState* state) const;
};
using StopPtr = std::unique_ptr<StopState, StopReleaser>;

class StopListener {
 public:
  // Under the state's lock, so it must neither block nor run user code.
  virtual void OnStop() = 0;

 protected:
  ~StopListener() = default;

 private:
  friend class StopState;

  Link<StopListener> link_;
};

struct StopParents {
  // Followed until its End.
  StopState* work = nullptr;
  // Followed for good. These must not form long chains.
  StopState* other = nullptr;
  // The state hands out the token of `work`, and has none of its own.
  bool borrows_token = false;
};

// The child of a fork neither locks nor wakes anything in a state that it has
// inherited.
class StopState : private ForkWitness {
 public:
  explicit StopState(StopParents parents = {});
  StopState(const StopState&) = delete;
  StopState& operator=(const StopState&) = delete;

  StopPtr Share() {
    references_.Retain();
    return StopPtr(this);
  }

  StopParents parents() const {
    return {work_.parent.get(), other_.parent.get(), borrows_token_};
  }

  // It changes with every stop in the process.
  static uint64_t stops() { return stops_; }

  bool stop_requested() {
    return is_requested_ || (looked_at_ != stops_ && LookUp());
  }

  // Stops the token, which runs its callbacks, then wakes the listeners, and
  // then does the same for each follower. Virtual, so that it may be called
  // from another copy of weft.
  virtual void RequestStop();

  // The work is over, so later stops do not reach those that follow it as that.
  void End();

  // The first call allocates, and may throw.
  std::stop_token token();
  // Stops the token now, if a stop is on its way down. That runs its callbacks.
  void Settle();
  // The state that made this one's token, if that is `token`, or else null.
  StopState* FindOwner(const std::stop_token& token);

  // Returns false, and does nothing, if a stop has been requested.
  bool Listen(StopListener& listener);
  // After a Listen that returned true.
  void Unlisten(StopListener& listener);

  // Has stops come down to this state, so that OnStop is called on time.
  void Connect();

  // In the child of a fork, for the state of the thread that forked.
  void RecoverFromFork();

 protected:
  // For a token that weft did not make. The derived class passes its stop on.
  explicit StopState(std::stop_token token);
  virtual ~StopState();

  // Null if the last reference has gone.
  StopPtr TryShare() {
    return StopPtr(references_.TryRetain() ? this : nullptr);
  }
  bool is_shared() const { return !references_.is_last(); }

 private:
  friend struct StopReleaser;

  enum class Phase : uint8_t { kRunning, kEnded, kEndedStopped };

  // One state's place in a parent's list.
  struct Edge {
    StopPtr parent;
    StopState* child = nullptr;
    bool is_listed = false;  // Guarded by the parent's lock.
    Link<Edge> link = {};
  };
  using Edges = List<Edge, &Edge::link>;

  // Once, with no lock held.
  virtual void OnStop() {}

  bool LookUp();
  StopState& TokenOwner();
  void Notify(Edges& pending);
  void Attach(Edge& edge);
  void Detach(Edge& edge);

  static std::atomic<uint64_t> stops_;  // How many there have been, plus one.

  RefCount references_{1};
  std::atomic<bool> is_requested_ = false;
  std::atomic<bool> is_connected_ = false;
  std::atomic<bool> has_token_ = false;  // Then the next two no longer change.
  std::stop_source source_{std::nostopstate};
  std::stop_token token_;
  std::atomic<Phase> phase_ = Phase::kRunning;
  const bool borrows_token_ = false;
  // The value of `stops_` when no ancestor had been stopped.
  std::atomic<uint64_t> looked_at_ = 0;
  Edge work_;
  Edge other_;

  std::mutex mutex_;  // Guards all that follows.
  bool has_notified_ = false;
  List<StopListener, &StopListener::link_> listeners_;
  Edges followers_;
};

// Calls `wake` as a listener would, if `state` is stopped while this lasts. The
// caller must then look for an earlier stop. `state` may be null.
template <typename F>
class WakeOnStop final : private StopListener {
 public:
  WakeOnStop(StopState* state, F wake)
      : wake_(wake),
        state_(state != nullptr && state->Listen(*this) ? state : nullptr) {}
  WakeOnStop(const WakeOnStop&) = delete;
  WakeOnStop& operator=(const WakeOnStop&) = delete;
  ~WakeOnStop() {
    if (state_ != nullptr) state_->Unlisten(*this);
  }

  bool is_listening() const { return state_ != nullptr; }

 private:
  void OnStop() override { wake_(); }

  const F wake_;
  StopState* const state_;
};

// Returns a new StopState, or throws.
inline StopPtr NewStopState(StopParents parents = {}) {
  return StopPtr(new StopState(parents));
}

// A StopState that is made only if it is needed. Until then it is one word.
class StopSlot {
 public:
  StopSlot() = default;
  StopSlot(const StopSlot&) = delete;
  StopSlot& operator=(const StopSlot&) = delete;
  ~StopSlot() { const StopPtr state(StateIn(word_)); }

  // Whether RequestStop was called here, rather than on a parent.
  bool stop_requested() const { return (word_ & kRequested) != 0; }
  // Returns true for the first request.
  bool RequestStop();

  // Null if it has not been made.
  StopState* state() const { return StateIn(word_); }
  // Makes it if need be, which may throw.
  StopState& GetOrMake(StopParents parents = {});

 private:
  static constexpr uintptr_t kRequested = 1;

  static StopState* StateIn(uintptr_t word) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<StopState*>(word & ~kRequested);
  }

  std::atomic<uintptr_t> word_ = 0;
};

// What a thread is doing, as far as stopping goes: running tasks, a coroutine,
// or the inside of a ScopedStopToken.
class Work {
 public:
  // May allocate, and throw.
  virtual StopState& GetStop() = 0;
  // Whether it may leave the thread before it has ended.
  virtual bool can_suspend() const { return false; }

 protected:
  ~Work() = default;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_STOP_STATE_H_
