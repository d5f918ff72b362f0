// A thread's current context, the bindings that made it, and the contexts that
// it interrupted.

#ifndef WEFT_CORE_INTERNAL_THREAD_CONTEXT_H_
#define WEFT_CORE_INTERNAL_THREAD_CONTEXT_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "weft/backend_locale.h"
#include "weft/internal/attachment.h"
#include "weft/internal/context_map.h"
#include "weft/internal/list.h"
#include "weft/internal/thread_state.h"
#include "weft/registration.h"

namespace weft {
class SynchronizationContext;
}  // namespace weft

namespace weft::internal {

// Another library's state: a propagator captures it as an entrance, which
// makes it current until the result is destroyed.
using Entrance = std::function<std::shared_ptr<void>()>;
struct Propagator {
  std::function<Entrance()> capture;
};

Registration AddPropagator(Propagator propagator);

// Returns `key`, which gets a number never used before if it is still zero.
uint64_t AssignKey(std::atomic<uint64_t>& key);

struct Snapshot {
  bool empty() const { return values == nullptr && entrances == nullptr; }

  ContextMap values;
  std::shared_ptr<const std::vector<Entrance>> entrances;
};

class ThreadContext;

// One Bind, or one SuppressFlow.
struct BindingRecord {
  ~BindingRecord();

  // Null once its frame has ended. Atomic only to catch the wrong thread.
  std::atomic<ThreadContext*> home = nullptr;
  size_t depth = 0;
  const ContextNode* value = nullptr;  // Null for a suppression.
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

class ThreadContext final : public Attachment {
 public:
  static constexpr Layer kLayer = kContextLayer;

  ThreadContext();
  explicit ThreadContext(Snapshot inherited);
  ~ThreadContext() override;

  static ThreadContext* CurrentOrNull() {
    return ThreadState::Attached<ThreadContext>();
  }
  static ThreadContext& Current();

  static Snapshot Capture();

  const ContextMap& values() const { return frame_.values; }

  // Binds `value`, or suppresses flow if it is null, until the record ends.
  std::unique_ptr<BindingRecord> Bind(ContextMap value);

  // Makes `snapshot` current until the matching Pop, which also ends the
  // bindings made in between, and returns the values that were then current.
  void Push(Snapshot snapshot);
  ContextMap Pop();

  ThreadBound& bound() { return bound_; }
  // Puts `bound` in force, and returns what was.
  ThreadBound ExchangeBound(ThreadBound bound);

 private:
  friend struct BindingRecord;
  struct ForeignScopes;
  using Bindings = List<BindingRecord, &BindingRecord::link>;

  struct Frame {
    ContextMap values;
    std::unique_ptr<ForeignScopes> foreign;
    Bindings bindings;
    int suppressions = 0;
  };

  void Enter() override;
  void Leave() override;
  void Unbind(BindingRecord& record);

  Frame frame_;
  // Not on the stack, which the OS's exit call may abandon.
  std::vector<Frame> outer_frames_;
  Snapshot inherited_;
  ThreadBound bound_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_INTERNAL_THREAD_CONTEXT_H_
