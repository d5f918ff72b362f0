#include "weft/context/thread_context.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/cleanup/cleanup.h"
#include "absl/log/absl_log.h"
#include "weft/binding/exceptions.h"
#include "weft/context/context_map.h"
#include "weft/options.h"
#include "weft/registration.h"
#include "weft/thread/attachment.h"
#include "weft/thread/copy_on_write_list.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

struct Registered {
  Propagator capture;
};

// Apart, to keep the usual capture short.
ABSL_ATTRIBUTE_NOINLINE void CaptureForeign(Snapshot& snapshot) {
  const auto propagators = CopyOnWriteList<Registered>::Snapshot();
  if (propagators == nullptr) return;
  auto entrances = std::make_shared<std::vector<Entrance>>();
  for (const auto& propagator : *propagators) {
    entrances->push_back(propagator->capture());
  }
  snapshot.entrances = std::move(entrances);
}

std::unique_ptr<Attachment> Provide(const Options& options) {
  if (!options.flow_context) return nullptr;
  Snapshot snapshot = ThreadContext::Capture();
  if (snapshot.empty()) return nullptr;
  return std::make_unique<ThreadContext>(std::move(snapshot));
}

}  // namespace

// Until one of these two is called, there is nothing that could flow.
Registration AddPropagator(Propagator propagator) {
  providers[kContextLayer] = Provide;
  return CopyOnWriteList<Registered>::Add({std::move(propagator)});
}

uint64_t AssignKey(std::atomic<uint64_t>& key) {
  static constinit std::atomic<uint64_t> next_key = 1;
  if (uint64_t unset = 0; key == unset) {
    providers[kContextLayer] = Provide;
    key.compare_exchange_strong(unset, next_key++);
  }
  return key;
}

struct ThreadContext::ForeignScopes {
  ~ForeignScopes() {
    while (!scopes.empty()) scopes.pop_back();
  }

  std::shared_ptr<const std::vector<Entrance>> entrances;
  std::vector<std::shared_ptr<void>> scopes;
};

BindingRecord::~BindingRecord() {
  // Acquire: pairs with Unbind, which was the frame's last use of this record.
  ThreadContext* const context = home.load(std::memory_order_acquire);
  if (context == nullptr) return;
  if (context != ThreadContext::CurrentOrNull()) {
    ABSL_LOG(FATAL) << "weft: a binding must end on the thread that made it; "
                       "to take its value along, use weft::BindContext";
  }
  context->Unbind(*this);
}

ThreadContext::ThreadContext() : ThreadContext(Snapshot()) {}

ThreadContext::ThreadContext(Snapshot inherited)
    : frames_(2), frame_(frames_.data()), inherited_(std::move(inherited)) {}

ThreadContext::~ThreadContext() = default;

ThreadContext& ThreadContext::Current() {
  ThreadContext* const context = ThreadState::Attach<ThreadContext>();
  if (context == nullptr) ThrowBadAlloc();
  return *context;
}

Snapshot ThreadContext::Capture(SpentContexts* spent) {
  Snapshot snapshot;
  if (const ThreadContext* const context = CurrentOrNull()) {
    if (context->frame_->suppressions > 0) return snapshot;
    if (spent != nullptr) {
      snapshot.values = spent->Copy(context->values());
    } else {
      snapshot.values = context->values();
    }
  }
  if (!CopyOnWriteList<Registered>::IsEmpty()) CaptureForeign(snapshot);
  return snapshot;
}

std::unique_ptr<BindingRecord> ThreadContext::Bind(ContextMap value) {
  auto record = std::make_unique<BindingRecord>();
  if (value == nullptr) {
    ++frame_->suppressions;
  } else {
    const uint64_t key = value->key;
    record->value = value.get();
    if (const ContextMap* const old = FindValue(frame_->values, key)) {
      record->hidden = *old;
    }
    frame_->values = WithValue(frame_->values, key, std::move(value));
  }
  record->depth = frame_ - frames_.data();
  record->home.store(this, std::memory_order_relaxed);
  frame_->bindings.PushBack(record.get());
  return record;
}

// The value's destructor may use the context, so it runs last, from a local.
void ThreadContext::Unbind(BindingRecord& record) {
  Frame& frame = frames_[record.depth];
  BindingRecord* later = Bindings::Next(&record);
  frame.bindings.Remove(&record);
  const ContextNode* const value = record.value;
  ContextMap hidden = std::move(record.hidden);
  record.home.store(nullptr, std::memory_order_release);
  if (value == nullptr) {
    --frame.suppressions;
    return;
  }
  if (FindValue(frame.values, value->key)->get() == value) {
    const ContextMap ended = std::exchange(
        frame.values, WithValue(frame.values, value->key, std::move(hidden)));
    return;
  }
  // Out of order: a later binding hides ours, and now hides what we hid.
  while (later->hidden.get() != value) later = Bindings::Next(later);
  later->hidden.swap(hidden);
}

void ThreadContext::Deepen() {
  const size_t depth = frame_ - frames_.data();
  frames_.resize(2 * frames_.size());
  frame_ = &frames_[depth];
}

void ThreadContext::EnterForeign(
    std::shared_ptr<const std::vector<Entrance>> entrances) {
  absl::Cleanup on_exception = [this] { Pop(); };
  auto foreign = std::make_unique<ForeignScopes>();
  foreign->entrances = std::move(entrances);
  for (const Entrance& enter : *foreign->entrances) {
    foreign->scopes.push_back(enter());
  }
  frame_->foreign = std::move(foreign);
  std::move(on_exception).Cancel();
}

void ThreadContext::EndFrame() {
  frame_->foreign = nullptr;
  // These outlive their frame. They end here, and then do nothing more.
  while (BindingRecord* const record = frame_->bindings.back()) Unbind(*record);
}

ThreadBound ThreadContext::ExchangeBound(ThreadBound bound) {
  if (!bound_.locales.empty()) bound_.locales.back()->Uninstall();
  if (!bound.locales.empty()) bound.locales.back()->Install();
  return std::exchange(bound_, std::move(bound));
}

void ThreadContext::Enter() { Push(std::move(inherited_)); }

void ThreadContext::Leave() {
  // The values' destructors run after each Pop, and may bind again.
  while (frame_ != frames_.data()) Pop();
  EndFrame();
  ExchangeBound({});
}

}  // namespace weft::internal
