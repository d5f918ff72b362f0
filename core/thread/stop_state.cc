#include "weft/thread/stop_state.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"

namespace weft::internal {
namespace {

StopPtr ShareOrNull(StopState* state) {
  return state != nullptr ? state->Share() : nullptr;
}

}  // namespace

constinit std::atomic<uint64_t> StopState::stops_ = 1;

StopState::StopState(StopParents parents)
    : borrows_token_(parents.borrows_token),
      work_{ShareOrNull(parents.work), this},
      other_{ShareOrNull(parents.other), this} {}

StopState::StopState(std::stop_token token)
    : has_token_(true), token_(std::move(token)) {}

StopState::~StopState() = default;

// A loop, since a chain of parents may be long.
void StopReleaser::operator()(StopState* state) const {
  // Only a parent's list or a token's callback reaches it without a reference.
  const auto is_unreachable = [&state] {
    return !state->is_shared() && !state->is_connected_ && !state->has_token_;
  };
  while (state != nullptr &&
         (is_unreachable() || state->references_.Release())) {
    state->Detach(state->work_);
    state->Detach(state->other_);
    StopState* const parent = state->work_.parent.release();
    delete std::exchange(state, parent);
  }
}

// Looking up ------------------------------------------------------------------

// NOLINTNEXTLINE(misc-no-recursion): only through `other_`.
bool StopState::LookUp() {
  const uint64_t stops = stops_;
  bool is_stopped = false;
  for (StopState* state = this; state != nullptr && !is_stopped;
       state = state->work_.parent.get()) {
    if (const Phase phase = state->phase_;
        state != this && phase != Phase::kRunning) {
      is_stopped = phase == Phase::kEndedStopped;
      break;
    }
    is_stopped = state->is_requested_;
    if (state->looked_at_ == stops) break;
    StopState* const other = state->other_.parent.get();
    is_stopped = is_stopped || (other != nullptr && other->stop_requested());
  }
  if (is_stopped) {
    is_requested_ = true;
  } else {
    // Relaxed: it only saves the next caller this loop.
    looked_at_.store(stops, std::memory_order_relaxed);
  }
  return is_stopped;
}

void StopState::End() {
  if (!is_shared()) return;  // Nothing follows it.
  phase_ = stop_requested() ? Phase::kEndedStopped : Phase::kEnded;
}

// Passing a stop down ---------------------------------------------------------

void StopState::RequestStop() {
  const StopPtr self = Share();  // A callback may destroy our owner.
  is_requested_ = true;
  ++stops_;
  Edges pending;
  Notify(pending);
  while (const Edge* const edge = pending.PopFront()) {
    const StopPtr follower(edge->child);
    if (follower->stop_requested()) follower->Notify(pending);
  }
}

// Each edge that it adds to `pending` comes with a reference to its child.
void StopState::Notify(Edges& pending) {
  if (is_inherited() || backend::OtherThreadsWereKilled()) return;
  std::unique_lock lock(mutex_);
  if (has_token_) {
    lock.unlock();
    source_.request_stop();
    lock.lock();
  }
  const bool is_first = !std::exchange(has_notified_, true);
  while (StopListener* const listener = listeners_.PopFront())
    listener->OnStop();
  // Each time, since a follower may have been connected late.
  while (Edge* const edge = followers_.PopFront()) {
    edge->is_listed = false;
    if (edge->child->references_.TryRetain()) pending.PushBack(edge);
  }
  lock.unlock();
  if (is_first) OnStop();
}

// NOLINTNEXTLINE(misc-no-recursion): only through `other_`.
void StopState::Connect() {
  for (StopState* state = this; state != nullptr && !state->is_connected_;) {
    if (state->is_inherited() || state->is_connected_.exchange(true)) return;
    state->Attach(state->work_);
    state->Attach(state->other_);
    StopState* const other = state->other_.parent.get();
    if (other != nullptr) other->Connect();
    // A stop may have come down before we were in the lists. Only the last step
    // looks at all the ancestors.
    StopState* const next = state->work_.parent.get();
    const bool is_last =
        next == nullptr || next->is_connected_ || next->is_inherited();
    if (is_last ? state->stop_requested()
                : state->is_requested_ || (other && other->stop_requested())) {
      return state->RequestStop();
    }
    state = is_last ? nullptr : next;
  }
}

void StopState::Attach(Edge& edge) {
  if (edge.parent == nullptr || edge.parent->is_inherited()) return;
  const std::lock_guard lock(edge.parent->mutex_);
  edge.parent->followers_.PushBack(&edge);
  edge.is_listed = true;
}

void StopState::Detach(Edge& edge) {
  if (edge.parent == nullptr || !is_connected_ || is_inherited()) return;
  if (edge.parent->is_inherited()) return;
  const std::lock_guard lock(edge.parent->mutex_);
  if (edge.is_listed) edge.parent->followers_.Remove(&edge);
}

// Tokens and listeners --------------------------------------------------------

StopState& StopState::TokenOwner() {
  StopState* owner = this;
  while (owner->borrows_token_) owner = owner->work_.parent.get();
  return *owner;
}

void StopState::Settle() {
  StopState& owner = TokenOwner();
  if (owner.has_token_ && owner.stop_requested() &&
      !owner.token_.stop_requested()) {
    owner.RequestStop();
  }
}

std::stop_token StopState::token() {
  StopState& owner = TokenOwner();
  if (owner.has_token_) return owner.token_;
  std::stop_source source;
  owner.Connect();
  std::unique_lock lock(owner.mutex_, std::defer_lock);
  if (!owner.is_inherited()) lock.lock();
  if (!owner.has_token_) {
    // It has no callbacks yet. A stop that we miss here has yet to take the
    // lock.
    if (owner.stop_requested()) source.request_stop();
    owner.token_ = source.get_token();
    owner.source_ = std::move(source);
    owner.has_token_ = true;
  }
  return owner.token_;
}

StopState* StopState::FindOwner(const std::stop_token& token) {
  StopState& owner = TokenOwner();
  return owner.has_token_ && owner.token_ == token ? &owner : nullptr;
}

bool StopState::Listen(StopListener& listener) {
  Connect();
  // If there is a token, it must show the stop before a wait ends for that.
  StopState& owner = TokenOwner();
  if (owner.has_token_ ? owner.token_.stop_requested() : stop_requested()) {
    return false;
  }
  if (is_inherited()) return true;
  const std::lock_guard lock(mutex_);
  if (!has_notified_) listeners_.PushBack(&listener);
  return !has_notified_;
}

void StopState::Unlisten(StopListener& listener) {
  if (is_inherited()) return;
  const std::lock_guard lock(mutex_);
  if (!has_notified_) listeners_.Remove(&listener);
}

void StopState::RecoverFromFork() {
  std::construct_at(&mutex_);  // A thread that no longer exists may hold it.
  listeners_ = {};
  followers_ = {};
  static_cast<ForkWitness&>(*this) = ForkWitness();
}

// StopSlot --------------------------------------------------------------------

bool StopSlot::RequestStop() {
  const uintptr_t word = word_.fetch_or(kRequested);
  if (StopState* const state = StateIn(word)) state->RequestStop();
  return (word & kRequested) == 0;
}

StopState& StopSlot::GetOrMake(StopParents parents) {
  uintptr_t word = word_;
  if (StopState* const state = StateIn(word)) return *state;
  StopPtr made = NewStopState(parents);
  do {
    if (StopState* const state = StateIn(word)) return *state;
    if (word == kRequested) made->RequestStop();
  } while (!word_.compare_exchange_strong(
      word, word | reinterpret_cast<uintptr_t>(made.get())));
  return *made.release();
}

}  // namespace weft::internal
