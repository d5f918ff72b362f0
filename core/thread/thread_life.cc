// From a thread's start to its departure, in order. See thread_state.h.

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <new>
#include <optional>
#include <source_location>
#include <stop_token>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/base/annotate.h"
#include "weft/binding/exceptions.h"
#include "weft/options.h"
#include "weft/thread/attachment.h"
#include "weft/thread/foreground_ticket.h"
#include "weft/thread/registry.h"
#include "weft/thread/settings.h"
#include "weft/thread/spin.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

size_t DefaultStackSize() {
  // What code written on Linux counts on, where address space allows it.
  constexpr size_t kFloor = sizeof(void*) >= 8 ? 8 << 20 : 1 << 20;
  return std::max(backend::DefaultStackSize(), kFloor);
}

Changes InitialSettings(Options& options) {
  Changes changes;
  if (options.priority) {
    changes.priority =
        backend::PriorityForLevel(static_cast<int>(*options.priority));
  }
  if (!options.affinity.empty()) changes.affinity = std::move(options.affinity);
  if (options.foreground) changes.foreground = true;
  return changes;
}

}  // namespace

constinit std::array<std::atomic<Provider>, kLayerCount> providers = {};

// On the creator's stack while it waits for on_start. Guarded by `mutex_`.
struct ThreadState::Handshake {
  StartFunction& on_start;
  std::condition_variable answered = {};
  std::atomic<bool> has_answer = false;  // Also spun on without the lock.
  absl::Status answer = {};
};

absl::Status ThreadState::Start(Options& options, std::source_location where) {
  const backend::NoCancellation no_cancellation;
  absl::Status status = settings_.Prepare(options);
  if (status.ok() && is_empty()) {
    status = absl::InvalidArgumentError("the callable is null or empty");
  }
  if (!status.ok()) return Annotate(status);

  ForegroundTicket::Sweep();  // Their stacks can be reused.
  spawned_at_ = where;
  if (takes_token() && !stop_source_.stop_possible()) stop_source_ = {};
  catches_ = options.on_exception == OnException::kRethrowInJoin;
  on_exit_ = std::move(options.on_exit);
  std::fegetenv(&float_environment_);
  for (int layer = 0; layer < kLayerCount; ++layer) {
    if (const Provider provider = providers[layer]) {
      attachments_[layer] = provider(options);
    }
  }
  std::optional<Handshake> handshake;
  if (options.on_start) handshake_ = &handshake.emplace(options.on_start);

  status = Create(options);
  if (status.ok() && handshake) status = AwaitAnswer(*handshake);
  return Annotate(status);
}

absl::Status ThreadState::Create(Options& options) {
  Changes initial = InitialSettings(options);
  const bool is_named = !settings_.name().empty();
  names_itself_ = is_named && backend::GetTraits().names_itself;
  waits_at_gate_ =
      is_named || initial.priority || initial.affinity || initial.foreground;

  std::unique_lock lock(mutex_);
  Register();
  bool exists = false;
  // Also if memory runs out while we apply an option or describe a failure.
  absl::Cleanup on_failure = [&] {
    is_refused_ = true;
    if (!exists) phase_ = Phase::kFinished;
    lock.unlock();
    // Under the Windows loader lock the thread cannot run, so not for ever.
    if (exists) GiveUp(absl::Milliseconds(250));
  };

  absl::Status status = backend::StartThread(
      *this, {.stack_size = options.stack_size != 0 ? options.stack_size
                                                    : DefaultStackSize(),
              .block_signals = options.block_signals,
              .priority = initial.priority});
  if (!status.ok()) return status;
  exists = true;
  // The thread's own holds. It drops none before it has had the lock.
  ++object_holds_;
  ++os_thread_holds_;
  status = settings_.Open(std::move(initial));
  if (!status.ok()) return status;

  std::move(on_failure).Cancel();
  phase_ = Phase::kRunning;
  return absl::OkStatus();
}

absl::Status ThreadState::AwaitAnswer(Handshake& handshake) {
  const auto has_answer = [&] { return handshake.has_answer.load(); };
  SpinUntil(has_answer);
  std::unique_lock lock(mutex_);
  handshake.answered.wait(lock, has_answer);
  lock.unlock();
  if (!handshake.answer.ok()) GiveUp(absl::InfiniteDuration());
  return internal::Annotate("on_start", handshake.answer);
}

void ThreadState::GiveUp(absl::Duration patience) {
  // A refused thread leaves these to us, so they are gone when the start ends.
  if (is_refused_) {
    DestroyCall();
    on_exit_ = nullptr;
    attachments_ = {};
  }
  WaitFor(patience);
  ReleaseOsThread();
}

void ThreadState::Register() {
  is_registered_ = true;
  Registry::Add(*this);
}

void ThreadState::Run() {
  entered_at_ = std::chrono::steady_clock::now();
  if (waits_at_gate_) {
    const std::lock_guard lock(mutex_);
    if (is_refused_) return;
    if (names_itself_) settings_.PublishName().IgnoreError();
  }
  step_ = Step::kEntered;
  std::fesetenv(&float_environment_);
  OnEntry();
  for (const std::unique_ptr<Attachment>& attachment : attachments_) {
    if (attachment != nullptr) attachment->Enter();
  }
  if (handshake_ != nullptr) {
    absl::Status status = handshake_->on_start();
    const bool may_go_on = status.ok();
    Answer(std::move(status));
    if (!may_go_on) return;
  }
  step_ = Step::kInBody;
  // Without a handler here, terminate finds the throw site still on the stack.
  if (catches_) {
    exception_ = Catch([this] { Invoke(); });
  } else {
    Invoke();
  }
}

void ThreadState::Answer(absl::Status status) {
  const std::lock_guard lock(mutex_);
  Handshake& handshake = *std::exchange(handshake_, nullptr);
  handshake.answer = std::move(status);
  handshake.has_answer = true;
  handshake.answered.notify_one();
}

// Each step is marked done before it runs. If user code in it leaves by the
// OS's exit call, the backend calls again, and we go on with the next.
void ThreadState::Finish() {
  if (step_ == Step::kInBody) {
    step_ = Step::kAfterBody;
    DestroyCall();
  }
  if (step_ == Step::kAfterBody) {
    step_ = Step::kBeforeOnExit;
    OnBodyDone();
    ReleaseResult();
  }
  if (step_ == Step::kBeforeOnExit) {
    step_ = Step::kLeaving;
    if (on_exit_) on_exit_();
  }
  if (step_ == Step::kEntered) {
    step_ = Step::kLeaving;
    if (handshake_ != nullptr) {
      Answer(absl::AbortedError("the thread ended without returning"));
    }
    DestroyCall();
  }
  if (step_ == Step::kLeaving) {
    on_exit_ = nullptr;
    LeaveAttachments();
  }
  if (phase_ == Phase::kFinished) return;
  const std::lock_guard lock(mutex_);
  settings_.Close(
      absl::FromChrono(std::chrono::steady_clock::now() - entered_at_));
  phase_ = Phase::kFinished;
}

void ThreadState::LeaveAttachments() {
  // Leaving one layer can run a destructor that attaches another.
  for (int layer = kLayerCount - 1; layer >= 0; --layer) {
    if (attachments_[layer] == nullptr) continue;
    attachments_[layer]->Leave();
    attachments_[layer] = nullptr;
    layer = kLayerCount;
  }
}

void ThreadState::Depart() {
  const StatePtr<> own_hold(this);
  backend::ForgetCurrentThread();
  ReleaseOsThread();
}

ThreadState* ThreadState::CurrentOrNull() {
  if (ThreadState* const state = Current()) return state;
  // The first holds are the thread's own, as it has no owner.
  StatePtr<> state(new (std::nothrow) ThreadState);
  if (state == nullptr || !backend::AdoptThread(*state).ok()) return nullptr;
  state->is_adopted_ = true;
  state->step_ = Step::kLeaving;
  state->settings_.Open({}).IgnoreError();
  state->phase_ = Phase::kRunning;
  state->Register();
  return state.release();
}

ThreadState& ThreadState::CurrentOrDie() {
  ThreadState* const state = CurrentOrNull();
  if (state == nullptr) {
    ABSL_LOG(FATAL) << "weft: no memory or per-thread slot is left to keep "
                       "track of this thread";
  }
  return *state;
}

}  // namespace weft::internal
