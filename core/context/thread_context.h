// A thread's current context, the bindings that made it, and the contexts that
// it interrupted.

#ifndef WEFT_CORE_CONTEXT_THREAD_CONTEXT_H_
#define WEFT_CORE_CONTEXT_THREAD_CONTEXT_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "weft/backend_locale.h"
#include "weft/context/context_map.h"
#include "weft/options.h"
#include "weft/registration.h"
#include "weft/shared/list.h"
#include "weft/thread/observer.h"

namespace weft {
class SynchronizationContext;
}  // namespace weft

namespace weft::internal {

// Another library's thread-local state. A Propagator captures it, and returns
// an Entrance. Calling that makes the state current until its result is
// destroyed.
using Entrance = std::function<std::shared_ptr<void>()>;
using Propagator = std::function<Entrance()>;

Registration AddPropagator(Propagator propagator);

// Returns `key`, which gets a number never used before if it is still zero.
uint64_t AssignKey(std::atomic<uint64_t>& key);

struct Snapshot {
  bool empty() const { return values == nullptr && entrances == nullptr; }

  ContextMap values;
  std::shared_ptr<const std::vector<Entrance>> entrances;
};

// References to the context that a queue's latest work ran in. Other threads
// are changing its reference count too, so each change costs a cache miss. We
// keep the references of finished work, reuse them for the work that is
// submitted next, and release the rest together.
class SpentContexts {
 public:
  bool empty() const { return count_ == 0; }
  void Release() {
    while (count_ > 0) Take();
  }

  void Keep(ContextMap values) {
    if (values == nullptr) return;
    if (count_ == copies_.size()) Release();
    copies_[count_++] = std::move(values);
  }

  ContextMap Copy(const ContextMap& values) {
    if (empty() || copies_[count_ - 1] != values) return values;
    return Take();
  }

 private:
  ContextMap Take() { return std::move(copies_[--count_]); }

  size_t count_ = 0;
  std::array<ContextMap, 128> copies_;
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

  // Takes its copy of the values from `spent`, if that has one.
  static Snapshot Capture(SpentContexts* spent = nullptr);

  const ContextMap& values() const { return frame_->values; }

  // Binds `value`, or suppresses flow if it is null, until the record ends.
  std::unique_ptr<BindingRecord> Bind(std::shared_ptr<ContextLeaf> value);

  // Makes `snapshot` current until the matching Pop, which also ends the
  // bindings made in between, and returns the values that were then current.
  void Push(Snapshot&& snapshot) {
    if (frame_ == &frames_.back()) Deepen();
    (++frame_)->values = std::move(snapshot.values);
    if (snapshot.entrances != nullptr)
      EnterForeign(std::move(snapshot.entrances));
  }
  ContextMap Pop() {
    if (frame_->foreign != nullptr || !frame_->bindings.empty()) EndFrame();
    return std::move((frame_--)->values);
  }

  ThreadBound& bound() { return bound_; }
  // Puts `bound` in force, and returns what was.
  ThreadBound ExchangeBound(ThreadBound bound);

 private:
  friend struct BindingRecord;
  friend class ContextObserver;
  struct ForeignScopes;
  using Bindings = List<BindingRecord, &BindingRecord::link>;

  struct Frame {
    ContextMap values;
    std::unique_ptr<ForeignScopes> foreign;
    Bindings bindings;
    int suppressions = 0;
  };

  void Leave();
  void NoteHidden(BindingRecord& record) const;
  void Unbind(BindingRecord& record);
  void Deepen();
  void EnterForeign(std::shared_ptr<const std::vector<Entrance>> entrances);
  void EndFrame();

  // Not on the stack, which the OS's exit call may abandon. Those after the
  // current one are empty.
  std::vector<Frame> frames_;
  Frame* frame_;
  Snapshot creators_context_;
  ThreadBound bound_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_CONTEXT_THREAD_CONTEXT_H_
