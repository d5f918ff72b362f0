#include "weft/run_loop.h"

#include <memory>
#include <source_location>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "weft/base/leak.h"
#include "weft/binding/call.h"
#include "weft/binding/result.h"
#include "weft/executor/loop_core.h"
#include "weft/executor/task.h"
#include "weft/options.h"
#include "weft/seam/process_exit.h"
#include "weft/thread/body.h"
#include "weft/thread/event.h"
#include "weft/thread/owner.h"

namespace weft {
namespace {

// The body of a loop's own thread, for which a stop means the loop's Stop.
class LoopBody : public internal::Body {
 public:
  std::weak_ptr<internal::LoopCore> core;

 private:
  bool OnStopRequest() final {
    if (const auto loop = core.lock()) loop->Stop();
    return true;
  }
};

}  // namespace

RunLoop::RunLoop() : core_(std::make_shared<internal::LoopCore>(*this)) {
  core_->Register();
}

RunLoop::~RunLoop() {
  core_->Stop();
  if (!core_->is_inherited() && core_->TakeOver()) {
    core_->Run(/*waits=*/false).IgnoreError();
  }
  if (Current() == this) SetCurrent(nullptr);
  if (thread_.has_thread()) thread_.Dispose();
  // Its locks may be held by threads that no longer exist.
  if (core_->is_inherited() || backend::OtherThreadsWereKilled()) {
    internal::Leak(std::move(core_));
  }
}

absl::Status RunLoop::Post(absl::AnyInvocable<void() &&> work) {
  return Add(internal::NewCall<internal::ScheduledTask>(std::move(work)));
}

absl::Status RunLoop::Add(internal::Task* task, std::source_location where) {
  if (task != nullptr) task->where = where;
  return core_->Post(task);
}

absl::Status RunLoop::PostAndWait(absl::FunctionRef<void()> work,
                                  std::source_location where) {
  return std::shared_ptr(core_)->Send(work, where);
}

absl::Status RunLoop::Run() { return Drive(/*waits=*/true); }

absl::Status RunLoop::RunUntilIdle() { return Drive(/*waits=*/false); }

absl::Status RunLoop::Drive(bool waits) {
  const std::shared_ptr<internal::LoopCore> core = core_;
  const absl::Status status = core->Claim();
  return status.ok() ? core->Run(waits) : status;
}

absl::Status RunLoop::Start(Options options, std::source_location where) {
  options.flow_context = false;
  options.on_exception = OnException::kTerminate;
  options.on_start = [this, first = std::move(options.on_start)] {
    const absl::Status status = first ? first() : absl::OkStatus();
    return status.ok() ? core_->Claim() : status;
  };
  // Work that is queued already may destroy the loop, so it waits for us.
  const auto is_stored = std::make_shared<internal::Event>();
  internal::Owner thread(
      internal::NewThread<internal::WithValue<LoopBody, void>>(
          [core = core_, is_stored] {
            is_stored->Wait();
            core->Run(/*waits=*/true).IgnoreError();
          }));
  if (thread.has_thread()) static_cast<LoopBody&>(thread.body()).core = core_;
  if (absl::Status status = thread.Start(options, where); !status.ok()) {
    return status;
  }
  thread_ = std::move(thread);
  is_stored->Set();
  return absl::OkStatus();
}

void RunLoop::Stop() { core_->Stop(); }

std::shared_ptr<internal::Executor> RunLoop::executor() const { return core_; }

bool RunLoop::RunsOnCaller() const { return core_->BelongsToCaller(); }

}  // namespace weft
