// Waits that end when the work is asked to stop.
//
//   auto poller = weft::Spawn([] {
//     while (weft::SleepFor(absl::Seconds(5)).ok()) Poll();
//   });  // Its destructor wakes it at once.
//
// The current work is the task, coroutine or thread that the caller is running,
// whoever started it and whether or not it took a token. What is posted to a
// loop has the token of the work that runs the loop.

#ifndef WEFT_CORE_STOP_H_
#define WEFT_CORE_STOP_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <source_location>
#include <stop_token>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"  // IWYU pragma: export
#include "absl/time/time.h"
#include "weft/binding/call.h"
#include "weft/registration.h"  // IWYU pragma: export
#include "weft/stop/work_status.h"
#include "weft/thread/stop_state.h"

namespace weft {
namespace internal {

struct StoppableSleep {
  absl::Status operator()(absl::Duration duration) const;
  absl::Status operator()(const std::stop_token& token,
                          absl::Duration duration) const;
};

}  // namespace internal

// The current work's token.
std::stop_token CurrentStopToken();

// absl::Status SleepFor([const std::stop_token& token,] absl::Duration
// duration);
//
// Gives OK once `duration` has passed, and kCancelled as soon as the token is
// stopped, even for a duration of zero. The default token is the current one.
// It is an object, so that argument-dependent lookup cannot find
// absl::SleepFor.
constexpr internal::StoppableSleep SleepFor;

// As absl::Mutex::Await, but gives kCancelled on a stop, unless the condition
// holds. The caller holds `mutex`, and holds it again on return. A stop never
// blocks on that mutex, and may be requested while holding it.
absl::Status Await(absl::Mutex& mutex, const absl::Condition& condition);
absl::Status Await(const std::stop_token& token, absl::Mutex& mutex,
                   const absl::Condition& condition);

// Makes `token` the current one until it is destroyed. With an empty token,
// clean-up runs undisturbed. It must be a local variable; in a coroutine it
// lasts across suspensions.
class ScopedStopToken final : private internal::Work {
 public:
  [[nodiscard]] explicit ScopedStopToken(const std::stop_token& token);
  ScopedStopToken(const ScopedStopToken&) = delete;
  ScopedStopToken& operator=(const ScopedStopToken&) = delete;
  ~ScopedStopToken();

 private:
  internal::StopState& GetStop() override { return *state_; }

  const internal::StopPtr state_;
  internal::Work* const outer_;
};

// Runs `f` once, on an ordinary thread of its own and in the caller's context,
// at Ctrl-C, SIGTERM or the closing of the console. If one has come already,
// that thread runs `f` at once. A second interrupt does what it would have
// without weft, which is usually to end the process. An exception from `f`
// terminates it.
//
// Destroying the registration waits for `f` if it is running on another thread,
// and the last one to go restores the handlers that were there. On Windows the
// system ends the process a few seconds after its console closes.
absl::StatusOr<Registration> OnInterrupt(absl::AnyInvocable<void() &&> f);

// The same, for an `f` that takes a std::stop_token, which the registration's
// end stops, or that returns a status. A failure is logged.
template <internal::NeedsWrapping F>
absl::StatusOr<Registration> OnInterrupt(
    F f, std::source_location where = std::source_location::current()) {
  if (internal::IsEmpty(f)) return OnInterrupt(nullptr);
  return weft::OnInterrupt(internal::LoggingFailure(std::move(f), where));
}

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_STOP_H_
