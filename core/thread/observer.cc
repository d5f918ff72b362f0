#include "weft/thread/observer.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <span>

#include "absl/log/absl_check.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

using Stage = ThreadObserver::Stage;

// An entry is written before it is counted, and never changes.
constinit std::array<ThreadObserver*, ObservedThread::kMaxObservers> observers =
    {};
constinit std::atomic<size_t> count = 0;

}  // namespace

void ThreadObserver::Register() {
  if (slot_ != 0) return;
  const std::unique_lock lock = DelayFork();
  if (slot_ != 0) return;
  ABSL_CHECK(count < observers.size())
      << "weft: too many plug-ins have their own copies of features that their "
         "host lacks; see \"Shared libraries\" in weft's guide";
  observers[count] = this;
  slot_ = ++count;
}

std::span<ThreadObserver* const> Observers() {
  return {observers.data(), count};
}

ObservedThread* ObservedThread::PrepareCaller(ThreadObserver& observer) {
  observer.Register();
  return ThreadState::CurrentOrNull();
}

void ObservedThread::StartObservers() {
  for (const Stage stage :
       {Stage::kWholeLife, Stage::kMemory, Stage::kEnvironment, Stage::kValues,
        Stage::kCallbacks}) {
    for (ThreadObserver* const observer : Observers()) {
      if (observer->stage_ == stage && data(*observer) != nullptr) {
        observer->OnStart(*data(*observer));
      }
    }
  }
}

void ObservedThread::TellObserversOfBodyEnd() {
  for (ThreadObserver* const observer : Observers()) {
    if (data(*observer) != nullptr) observer->OnBodyEnd(*data(*observer));
  }
}

void ObservedThread::ExitObservers(Stage first) {
  // We look again each time, as a destructor can give the thread new data.
  for (;;) {
    ThreadObserver* latest = nullptr;
    for (ThreadObserver* const observer : Observers()) {
      if (data(*observer) == nullptr || observer->stage_ < first) continue;
      if (latest == nullptr || observer->stage_ > latest->stage_) {
        latest = observer;
      }
    }
    if (latest == nullptr) return;
    latest->OnExit(*data(*latest));
    data(*latest) = nullptr;
  }
}

}  // namespace weft::internal
