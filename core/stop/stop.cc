#include "weft/stop.h"

#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/stop/current_stop.h"
#include "weft/thread/activity.h"
#include "weft/thread/parker.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace {

absl::Status SleepUnlessStopped(internal::StopState& stop,
                                absl::Duration duration) {
  const internal::WaitNote note({.call = "SleepFor"});
  internal::Parker parker;
  const internal::WakeOnStop waker(&stop, [&parker] { parker.Unpark(); });
  if (waker.is_listening() && !parker.Park(duration)) return absl::OkStatus();
  return internal::StoppedError("SleepFor");
}

}  // namespace

std::stop_token CurrentStopToken() { return internal::CurrentStop().token(); }

absl::Status internal::StoppableSleep::operator()(
    absl::Duration duration) const {
  return SleepUnlessStopped(internal::CurrentStop(), duration);
}

absl::Status internal::StoppableSleep::operator()(
    const std::stop_token& token, absl::Duration duration) const {
  return SleepUnlessStopped(*internal::StopOf(token), duration);
}

// A state of the scope's own, so that groups follow it only while it lasts.
ScopedStopToken::ScopedStopToken(const std::stop_token& token)
    : state_([owner = internal::StopOf(token)] {
        return internal::NewStopState(
            {.work = owner.get(), .other = owner.get(), .borrows_token = true});
      }()),
      outer_(std::exchange(internal::ThreadState::Current()->work,
                           static_cast<internal::Work*>(this))) {}

ScopedStopToken::~ScopedStopToken() {
  state_->End();
  internal::ThreadState::Current()->work = outer_;
}

}  // namespace weft
