// A thread's current context, the bindings that made it, and the contexts that
// it interrupted.

#ifndef WEFT_CORE_CONTEXT_THREAD_CONTEXT_H_
#define WEFT_CORE_CONTEXT_THREAD_CONTEXT_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/optimization.h"
#include "weft/backend_locale.h"
#include "weft/context/context_map.h"
#include "weft/context/propagators.h"
#include "weft/context/spare_references.h"
#include "weft/options.h"
#include "weft/shared/list.h"
#include "weft/thread/activity.h"
#include "weft/thread/observer.h"

namespace weft {
class SynchronizationContext;
}  // namespace weft

namespace weft::internal {

// Returns `key`, which gets a number never used before if it is still zero.
uint64_t AssignKey(std::atomic<uint64_t>& key);

struct Snapshot {
  bool empty() const { return values == nullptr && entrances == nullptr; }

  ContextMap values;
  Entrances entrances;
};

// One Bind, or one SuppressFlow.
struct BindingRecord {
  ~BindingRecord();

  // Null once its frame has ended. It is atomic so that ending the binding on
  // the wrong thread can be reported.
  std::atomic<ContextFrame*> home = nullptr;
  const ContextLeaf* value = nullptr;  // Null for a suppression.
  ContextMap hidden;                   // What comes back when this ends.
  Link<BindingRecord> link;
};

class ThreadContext;

// One context that a thread has entered, and the bindings made in it since.
// Frames are not on the stack, which the OS's exit call may abandon.
struct ContextFrame {
  ContextMap values;
  std::unique_ptr<PropagatedScopes> propagated;
  List<BindingRecord, &BindingRecord::link> bindings;
  int suppressions = 0;
  // Null while it is a suspended coroutine's.
  std::atomic<ThreadContext*> thread = nullptr;
  ContextFrame* outer = nullptr;
  ContextFrame* inner = nullptr;  // Empty, unless the thread is in it.
};

// What belongs to the thread and does not flow.
struct ThreadBound {
  bool operator==(const ThreadBound&) const = default;

  SynchronizationContext* synchronization_context = nullptr;
  // Only the last is installed.
  std::vector<std::shared_ptr<backend::ThreadLocale>> locales;
};

class ContextObserver final : public ThreadObserver {
 public:
  constexpr ContextObserver() : ThreadObserver(Stage::kEnvironment) {}

 private:
  void OnCreate(ThreadState& thread, const Options& options) override;
  void OnStart(ThreadData& data) override;
  void OnExit(ThreadData& data) override;
};
extern constinit ContextObserver context_observer;

class ThreadContext final : public ThreadData {
 public:
  ThreadContext();
  ThreadContext(ThreadState& thread, Snapshot creators_context);
  ~ThreadContext() override;

  static ThreadContext* CurrentOrNull() {
    return ObservedThread::Find<ThreadContext>(context_observer);
  }
  static ThreadContext& Current();

  // Fills `snapshot`, which is empty, with the caller's context.
  static void CaptureInto(Snapshot& snapshot) {
    ThreadContext* const context = CurrentOrNull();
    if (context != nullptr) {
      if (context->frame_->suppressions > 0) return;
      snapshot.values = context->spare_.Copy(context->values());
    }
    if (ABSL_PREDICT_FALSE(HasPropagators())) AddPropagated(snapshot);
  }

  const ContextMap& values() const { return frame_->values; }

  // Whether CaptureInto would give that map.
  bool WouldCapture(const ContextMap& map) const {
    return frame_->values == map && frame_->suppressions == 0;
  }
  // Usually quicker than the copy constructor. The caller must push the result.
  Snapshot Copy(const Snapshot& snapshot) {
    return {
        snapshot.values == values() ? spare_.Copy(values()) : snapshot.values,
        snapshot.entrances};
  }

  // Binds `value`, or suppresses flow if it is null, until the record ends.
  std::unique_ptr<BindingRecord> Bind(std::unique_ptr<ContextLeaf> value);

  // Makes `snapshot` current until the matching Pop, which also ends the
  // bindings made in between. If it throws, there is nothing to pop.
  void Push(Snapshot&& snapshot);
  // The same in two steps. A Pop must follow even if the second throws.
  void Push(ContextMap values) {
    MakeRoomToPush();
    frame_->inner->outer = frame_;
    frame_ = frame_->inner;
    frame_->values = std::move(values);
    Publish();
  }
  void EnterPropagated(Entrances entrances);
  // After this, the first step cannot throw.
  void MakeRoomToPush() {
    if (frame_->inner == nullptr) Deepen();
  }

  void Pop() {
    const ContextNode* const kept = PopAndKeep();
    if (kept != values().get()) ReleaseSpare();
  }

  // Pops, but holds on to the context, and returns it. The caller must push the
  // same one next or call ReleaseSpare, or its values would live too long.
  const ContextNode* PopAndKeep() {
    if (frame_->propagated != nullptr || !frame_->bindings.empty()) EndFrame();
    if (spare_.node() != values().get() && values() != nullptr) ReleaseSpare();
    spare_.Keep(std::move(frame_->values));
    frame_ = frame_->outer;
    Publish();
    return spare_.node();
  }
  void ReleaseSpare() { spare_.Release(); }
  // Destroys `map`, which is quicker if it is the current context.
  void Release(ContextMap map) {
    if (map == values() && spare_.node() == map.get())
      spare_.Keep(std::move(map));
  }

  // For a coroutine, whose frame goes with it from thread to thread. Neither
  // allocates. Detach ends the propagated scopes, and keeps the bindings.
  void Attach(ContextFrame& frame);
  void Detach();
  // Ends the current frame's bindings and propagated scopes.
  void EndFrame();
  // Null if no propagator is registered.
  Entrances CapturePropagated() {
    return HasPropagators() ? propagators_.Capture() : nullptr;
  }

  ThreadBound& bound() { return bound_; }
  // Puts `bound` in force, and returns what was.
  ThreadBound ExchangeBound(ThreadBound bound);

 private:
  friend struct BindingRecord;
  friend class ContextObserver;

  // After each change of context, and before the old one can be destroyed.
  void Publish() { activity_.context.set(values().get()); }
  void Leave();
  static void NoteHidden(BindingRecord& record, const ContextFrame& frame);
  void Unbind(BindingRecord& record);
  void Deepen();
  static void AddPropagated(Snapshot& snapshot);
  void SetValues(ContextFrame& frame, ContextMap values);

  Activity& activity_;
  ContextFrame base_;
  ContextFrame first_;  // So that a thread's first Push allocates nothing.
  ContextFrame* frame_ = &base_;
  // All that Deepen has made.
  std::vector<std::unique_ptr<ContextFrame>> frames_;
  // For the context of one of the frames, except just after PopAndKeep.
  SpareReferences spare_;
  PropagatorCache propagators_;
  Snapshot creators_context_;
  ThreadBound bound_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_CONTEXT_THREAD_CONTEXT_H_
