#include "weft/stop/current_stop.h"

#include <stop_token>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "weft/binding/exceptions.h"
#include "weft/stop/foreign_stop.h"
#include "weft/thread/observer.h"
#include "weft/thread/stop_state.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

// For a compat::jthread, whose std::stop_source anyone may hold.
struct CreatorsStop final : ThreadData {
  StopPtr state;
};

struct StopObserver final : ThreadObserver {
  constexpr StopObserver() : ThreadObserver(Stage::kMemory) {}
};
constinit StopObserver observer;

ThreadState& Caller() {
  ThreadState* const thread = ThreadState::CurrentOrNull();
  if (thread == nullptr) ThrowBadAlloc();
  return *thread;
}

}  // namespace

StopState& CurrentStop() { return StopOf(Caller().work); }

StopState& StopOf(Work* work) {
  if (work != nullptr) return work->GetStop();
  ThreadState& thread = Caller();
  if (!thread.stop_source().stop_possible()) return thread.stop().GetOrMake();
  auto* const data = ObservedThread::FindOrMake<CreatorsStop>(observer);
  if (data == nullptr) ThrowBadAlloc();
  if (data->state == nullptr) data->state = WatchToken(thread.stop_token());
  return *data->state;
}

StopPtr StopOf(const std::stop_token& token) {
  StopState* const own = CurrentStop().FindOwner(token);
  return own != nullptr ? own->Share() : WatchToken(token);
}

absl::Status StoppedError(const char* call) {
  return absl::CancelledError(
      absl::StrCat("weft: ", call, ": a stop was requested"));
}

}  // namespace weft::internal
