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
  std::atomic<ThreadContext*> home = nullptr;
  size_t depth = 0;
  const ContextLeaf* value = nullptr;  // Null for a suppression.
  ContextMap hidden;                   // What comes back when this ends.
  Link<BindingRecord> link;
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
  explicit ThreadContext(Snapshot creators_context);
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
    if (ABSL_PREDICT_FALSE(HasPropagators())) CapturePropagated(snapshot);
  }

  const ContextMap& values() const { return frame_->values; }

  // Binds `value`, or suppresses flow if it is null, until the record ends.
  std::unique_ptr<BindingRecord> Bind(std::unique_ptr<ContextLeaf> value);

  // Makes `snapshot` current until the matching Pop, which also ends the
  // bindings made in between. If it throws, there is nothing to pop.
  void Push(Snapshot&& snapshot);
  // The same in two steps. A Pop must follow even if the second throws.
  void Push(ContextMap values) {
    MakeRoomToPush();
    (++frame_)->values = std::move(values);
  }
  void EnterPropagated(Entrances entrances);
  // After this, the first step cannot throw.
  void MakeRoomToPush() {
    if (frame_ == &frames_.back()) Deepen();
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
    spare_.Keep(std::move((frame_--)->values));
    return spare_.node();
  }
  void ReleaseSpare() { spare_.Release(); }

  ThreadBound& bound() { return bound_; }
  // Puts `bound` in force, and returns what was.
  ThreadBound ExchangeBound(ThreadBound bound);

 private:
  friend struct BindingRecord;
  friend class ContextObserver;

  using Bindings = List<BindingRecord, &BindingRecord::link>;

  struct Frame {
    ContextMap values;
    std::unique_ptr<PropagatedScopes> propagated;
    Bindings bindings;
    int suppressions = 0;
  };

  void Leave();
  void NoteHidden(BindingRecord& record) const;
  void Unbind(BindingRecord& record);
  void Deepen();
  static void CapturePropagated(Snapshot& snapshot);
  void SetValues(Frame& frame, ContextMap values);
  void EndFrame();

  // Not on the stack, which the OS's exit call may abandon. Those after the
  // current one are empty.
  std::vector<Frame> frames_;
  Frame* frame_;
  // For the context of one of the frames, except just after PopAndKeep.
  SpareReferences spare_;
  PropagatorCache propagators_;
  Snapshot creators_context_;
  ThreadBound bound_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_CONTEXT_THREAD_CONTEXT_H_
