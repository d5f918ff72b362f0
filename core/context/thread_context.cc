#include "weft/context/thread_context.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/hash/hash.h"
#include "absl/log/absl_log.h"
#include "weft/binding/exceptions.h"
#include "weft/context/context_map.h"
#include "weft/context/propagators.h"
#include "weft/options.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

constinit ContextObserver context_observer;

void ContextObserver::OnCreate(ThreadState& thread, const Options& options) {
  if (!options.flow_context) return;
  Snapshot snapshot;
  ThreadContext::CaptureInto(snapshot);
  if (snapshot.empty()) return;
  thread.data(*this) =
      std::make_unique<ThreadContext>(thread, std::move(snapshot));
}

void ContextObserver::OnStart(ThreadData& data) {
  auto& context = static_cast<ThreadContext&>(data);
  context.Push(std::move(context.creators_context_));
}

void ContextObserver::OnExit(ThreadData& data) {
  static_cast<ThreadContext&>(data).Leave();
}

uint64_t AssignKey(std::atomic<uint64_t>& key) {
  static constinit std::atomic<uint64_t> next_key = 1;
  if (uint64_t unset = 0; key == unset) {
    // Each copy of weft in a process counts from a different number, so that a
    // context which passes between two of them cannot confuse their keys.
    const uint64_t first = uint64_t{absl::HashOf(&next_key)} >> 1;
    key.compare_exchange_strong(unset, first + next_key++);
  }
  return key;
}

BindingRecord::~BindingRecord() {
  // Acquire: pairs with Unbind, which was the frame's last use of this record.
  const ContextFrame* const frame = home.load(std::memory_order_acquire);
  if (frame == nullptr) return;
  ThreadContext* const context = frame->thread.load(std::memory_order_relaxed);
  if (context == nullptr || context != ThreadContext::CurrentOrNull()) {
    ABSL_LOG(FATAL) << "weft: a binding must end on the thread that made it; "
                       "to take its value along, use weft::BindContext";
  }
  context->Unbind(*this);
}

ThreadContext::ThreadContext()
    : ThreadContext(*ThreadState::Current(), Snapshot()) {}

ThreadContext::ThreadContext(ThreadState& thread, Snapshot creators_context)
    : activity_(thread.activity),
      creators_context_(std::move(creators_context)) {
  base_.inner = &first_;
  base_.thread.store(this, std::memory_order_relaxed);
  first_.thread.store(this, std::memory_order_relaxed);
}

ThreadContext::~ThreadContext() = default;

ThreadContext& ThreadContext::Current() {
  ThreadContext* const context =
      ObservedThread::FindOrMake<ThreadContext>(context_observer);
  if (context == nullptr) ThrowBadAlloc();
  return *context;
}

void ThreadContext::AddPropagated(Snapshot& snapshot) {
  snapshot.entrances = Current().propagators_.Capture();
}

// The old values' destructors may use the context, so they run last.
void ThreadContext::SetValues(ContextFrame& frame, ContextMap values) {
  ReleaseSpare();
  frame.values.swap(values);
  Publish();
}

std::unique_ptr<BindingRecord> ThreadContext::Bind(
    std::unique_ptr<ContextLeaf> value) {
  auto record = std::make_unique<BindingRecord>();
  if (value == nullptr) {
    ++frame_->suppressions;
  } else {
    const uint64_t key = value->key;
    value->home = frame_;
    record->value = value.get();
    if (const ContextMap* const old = FindValue(frame_->values, key)) {
      record->hidden = *old;
    }
    SetValues(*frame_, WithEntry(values(), key, ContextMap(value.release())));
    NoteHidden(*record, *frame_);
  }
  record->home.store(frame_, std::memory_order_relaxed);
  frame_->bindings.PushBack(record.get());
  return record;
}

void ThreadContext::NoteHidden(BindingRecord& record,
                               const ContextFrame& frame) {
  const auto* const hidden =
      static_cast<const ContextLeaf*>(record.hidden.get());
  if (hidden != nullptr && hidden->home == &frame) {
    hidden->hidden_by = &record;
  }
}

// The value's destructor may use the context, so it runs last, from a local.
void ThreadContext::Unbind(BindingRecord& record) {
  ContextFrame& frame = *record.home.load(std::memory_order_relaxed);
  frame.bindings.Remove(&record);
  const ContextLeaf* const value = record.value;
  ContextMap hidden = std::move(record.hidden);
  record.home.store(nullptr, std::memory_order_release);
  if (value == nullptr) {
    --frame.suppressions;
    return;
  }
  if (FindValue(frame.values, value->key)->get() == value) {
    SetValues(frame, WithEntry(frame.values, value->key, std::move(hidden)));
    return;
  }
  // Out of order: a later binding hides ours, and now hides what we hid.
  BindingRecord& later = *value->hidden_by;
  later.hidden.swap(hidden);
  NoteHidden(later, frame);
}

void ThreadContext::Deepen() {
  frame_->inner = frames_.emplace_back(std::make_unique<ContextFrame>()).get();
  frame_->inner->thread.store(this, std::memory_order_relaxed);
}

// While the coroutine runs, it has the use of the thread's empty frames.
void ThreadContext::Attach(ContextFrame& frame) {
  frame.thread.store(this, std::memory_order_relaxed);
  frame.outer = frame_;
  frame.inner = frame_->inner;
  frame_ = &frame;
  Publish();
}

void ThreadContext::Detach() {
  frame_->propagated = nullptr;
  // Spares must not outlast the frame that they are for.
  if (spare_.node() != frame_->outer->values.get()) ReleaseSpare();
  frame_->thread.store(nullptr, std::memory_order_relaxed);
  frame_->outer->inner = frame_->inner;
  frame_ = frame_->outer;
  Publish();
}

void ThreadContext::Push(Snapshot&& snapshot) {
  Push(std::move(snapshot.values));
  if (snapshot.entrances == nullptr) return;
  absl::Cleanup on_exception = [this] { Pop(); };
  EnterPropagated(std::move(snapshot.entrances));
  std::move(on_exception).Cancel();
}

void ThreadContext::EnterPropagated(Entrances entrances) {
  auto scopes = std::make_unique<PropagatedScopes>();
  scopes->Enter(std::move(entrances));
  frame_->propagated = std::move(scopes);
}

void ThreadContext::EndFrame() {
  frame_->propagated = nullptr;
  // These outlive their frame. They end here, and then do nothing more.
  while (BindingRecord* const record = frame_->bindings.back()) Unbind(*record);
}

ThreadBound ThreadContext::ExchangeBound(ThreadBound bound) {
  if (!bound_.locales.empty()) bound_.locales.back()->Uninstall();
  if (!bound.locales.empty()) bound.locales.back()->Install();
  return std::exchange(bound_, std::move(bound));
}

void ThreadContext::Leave() {
  // The values' destructors run after each Pop, and may bind again.
  ReleaseSpare();
  while (frame_ != &base_) Pop();
  EndFrame();
  ExchangeBound({});
}

}  // namespace weft::internal
