#include "weft/thread/lifecycle.h"

#include <algorithm>
#include <cfenv>
#include <cstddef>
#include <mutex>
#include <optional>
#include <source_location>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/annotate.h"
#include "weft/binding/exceptions.h"
#include "weft/options.h"
#include "weft/seam/cancellation.h"
#include "weft/seam/settings.h"
#include "weft/seam/threads.h"
#include "weft/shared/fork_safe.h"
#include "weft/shared/processor.h"
#include "weft/thread/body.h"
#include "weft/thread/event.h"
#include "weft/thread/observer.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_state.h"
#include "weft/thread/wait_graph.h"

namespace weft::internal {
namespace {

size_t StackSize(const Options& options) {
  if (options.stack_size != 0) return options.stack_size;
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

// On the creator's stack while it waits for on_start.
struct Lifecycle::Handshake {
  StartFunction& on_start;
  absl::Status answer = {};
  Event answered = {};
  ForkWitness witness = {};
};

Body& Lifecycle::body() const { return thread_.result().body(); }

// The creator
// ------------------------------------------------------------------

absl::Status Lifecycle::Start(Options& options, std::source_location where) {
  const backend::NoCancellation no_cancellation;
  Identity& identity = thread_.identity();
  absl::Status status = CheckName(options.name);
  if (!status.ok()) return identity.Annotate(status);
  identity.Describe(std::move(options.name), where);
  status = CheckPriority(options.priority.value_or(Priority::kNormal));
  if (status.ok() && body().is_empty()) {
    status = absl::InvalidArgumentError("the callable is null or empty");
  }
  if (!status.ok()) return identity.Annotate(status);

  thread_.PrepareStopToken();
  catches_ = options.on_exception == OnException::kRethrowInJoin;
  on_exit_ = std::move(options.on_exit);
  std::fegetenv(&float_environment_);
  for (ThreadObserver* const observer : Observers()) {
    observer->OnCreate(thread_, options);
  }
  std::optional<Handshake> handshake;
  if (options.on_start) handshake_ = &handshake.emplace(options.on_start);

  status = CreateOsThread(options);
  if (status.ok() && handshake) {
    {
      const WaitNote note({.call = "Spawn", .thread = identity.id()});
      handshake->answered.Wait();
    }
    if (!handshake->answer.ok()) EndFailedStart(absl::InfiniteDuration());
    status = Annotate("on_start", handshake->answer);
  }
  return identity.Annotate(status);
}

absl::Status Lifecycle::CreateOsThread(Options& options) {
  Changes initial = InitialSettings(options);
  const bool is_named = !thread_.identity().locked_name().empty();
  names_itself_ = is_named && backend::GetTraits().names_itself;
  awaits_options_ =
      is_named || initial.priority || initial.affinity || initial.foreground;

  std::unique_lock lock = thread_.Lock();
  thread_.Register();
  bool exists = false;
  // Also runs if memory runs out while we apply an option or word a failure.
  absl::Cleanup on_failure = [&] {
    is_refused_ = true;
    if (!exists) phase_ = Phase::kFinished;
    lock.unlock();
    // If our caller holds the Windows loader lock, the thread cannot even
    // begin. So we wait for it only for a while.
    if (exists) EndFailedStart(absl::Milliseconds(250));
  };

  absl::Status status =
      thread_.os_thread().Start({.stack_size = StackSize(options),
                                 .block_signals = options.block_signals,
                                 .priority = initial.priority});
  if (!status.ok()) return status;
  exists = true;
  thread_.Retain();  // For the thread, which lets go when it departs.
  status = thread_.settings().Open(std::move(initial));
  if (!status.ok()) return status;

  std::move(on_failure).Cancel();
  phase_ = Phase::kRunning;
  return absl::OkStatus();
}

void Lifecycle::EndFailedStart(absl::Duration patience) {
  // If an option failed the thread runs nothing, so we destroy these before the
  // start returns.
  if (is_refused_) {
    body().DestroyCall();
    on_exit_ = nullptr;
    thread_.DropObserverData();
  }
  if (!thread_.is_inherited()) thread_.os_thread().WaitFor(patience);
  thread_.os_thread().Release();
}

// The thread
// -------------------------------------------------------------------

absl::Status Lifecycle::Adopt() {
  absl::Status status = thread_.os_thread().Adopt();
  if (!status.ok()) return status;
  step_ = Step::kLeaving;
  phase_ = Phase::kRunning;
  status = thread_.settings().Open({});
  // The OS may never call us for it again, and then nobody would close it.
  if (thread_.is_exiting) {
    thread_.settings().Close();
    phase_ = Phase::kFinished;
  }
  thread_.Register();
  return status;
}

void Lifecycle::AwaitSetUp() {
  if (phase_ == Phase::kStarting) thread_.Lock().unlock();
}

void Lifecycle::Run() {
  thread_.stack_top = StackPosition();
  if (awaits_options_) {
    const std::unique_lock lock = thread_.Lock();
    if (is_refused_) return;
    if (names_itself_) thread_.settings().PublishName().IgnoreError();
  }
  step_ = Step::kBeforeBody;
  std::fesetenv(&float_environment_);
  body().OnEntry();
  thread_.StartObservers();
  if (handshake_ != nullptr) {
    absl::Status status = handshake_->on_start();
    const bool may_go_on = status.ok();
    Answer(std::move(status));
    if (!may_go_on) return;
  }
  step_ = Step::kInBody;
  const auto invoke = [this] {
    body().Invoke([this] { return thread_.stop_token(); });
  };
  // Without a handler here, terminate finds the throw site still on the stack.
  if (catches_) {
    body().set_exception(Catch(invoke));
  } else {
    invoke();
  }
}

void Lifecycle::ListHoldings(std::vector<Holding>& holdings) const {
  if (!thread_.result().has_body()) return;
  holdings.push_back({&thread_});
  if (const void* const group = body().group()) holdings.push_back({group});
}

void Lifecycle::Answer(absl::Status status) {
  Handshake& handshake = *std::exchange(handshake_, nullptr);
  if (handshake.witness.is_inherited()) return;  // The creator is not here.
  handshake.answer = std::move(status);
  handshake.answered.Set();
}

// Each step is marked done before it runs. If user code in it leaves by the
// OS's exit call, the backend calls again, and we go on with the next.
void Lifecycle::Finish() {
  thread_.work = nullptr;  // The OS's exit call may have abandoned it.
  if (step_ != Step::kAwaitingOptions) thread_.TellObserversOfBodyEnd();
  if (step_ == Step::kInBody) {
    step_ = Step::kAfterBody;
    if (StopState* const stop = thread_.stop().state()) stop->End();
    body().DestroyCall();
  }
  if (step_ == Step::kAfterBody) {
    step_ = Step::kBeforeOnExit;
    body().OnDone();
    thread_.result().Release();
  }
  if (step_ == Step::kBeforeOnExit) {
    step_ = Step::kLeaving;
    if (on_exit_) on_exit_();
  }
  if (step_ == Step::kBeforeBody) {  // The start has failed.
    step_ = Step::kLeaving;
    if (handshake_ != nullptr) {
      Answer(absl::AbortedError("the thread ended without returning"));
    }
    body().DestroyCall();
  }
  if (step_ == Step::kLeaving) {
    on_exit_ = nullptr;
    thread_.ExitObservers(ThreadObserver::Stage::kMemory);
  }
  if (has_finished()) return;
  const std::unique_lock lock = thread_.Lock();
  thread_.settings().Close();
  for (ThreadObserver* const observer : Observers()) {
    observer->OnFinish(thread_);
  }
  phase_ = Phase::kFinished;
}

}  // namespace weft::internal
