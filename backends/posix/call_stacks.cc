// Each thread unwinds its own stack, in a handler for SIGURG.
//
// Some unwinders take a lock, such as the loader's, and the signal may have
// come while the thread held that very lock. So the handler first only waits.
// The asker then runs the unwinder itself. If that returns while the handler is
// still waiting, the thread holds none of its locks, and may go on. Otherwise
// the handler gives up, and is asked again.

#include <pthread.h>
#include <signal.h>  // NOLINT(modernize-deprecated-headers): for sigaction.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/debugging/leak_check.h"
#include "absl/debugging/symbolize.h"
#include "weft/backend.h"
#include "weft/backends/posix/current.h"
#include "weft/backends/posix/process.h"
#include "weft/backends/posix/signals.h"

namespace weft::backend {
namespace {

using Clock = std::chrono::steady_clock;

// It is ignored by default, so one that arrives late does no harm. Debuggers
// pass it on.
constexpr int kSignal = SIGURG;
[[maybe_unused]] const bool is_spared = (posix::spared_signal = kSignal) != 0;

// How long the asker waits after the last answer.
constexpr std::chrono::milliseconds kPatience(400);
// A handler cannot be woken in any way that every system allows, so both sides
// poll.
constexpr std::chrono::microseconds kNap(50);
// So that few handlers are polling at once. One that is slow soon stops
// counting.
constexpr size_t kMostAtOnce = 16;
constexpr std::chrono::milliseconds kSlow(10);

struct Request {
  enum class Stage { kIdle, kAsked, kWaiting, kUnwinding, kDone };

  bool Advance(Stage from, Stage to) {
    return stage.compare_exchange_strong(from, to);
  }

  NativeThread* thread = nullptr;
  std::atomic<Stage> stage = Stage::kIdle;
  Clock::time_point asked_at;
  int tries = 0;
  posix::Unwound unwound;
  std::array<uintptr_t, kMaxFrames> frames = {};
};
using Stage = Request::Stage;

struct Requests {
  explicit Requests(size_t count) : all(count) {}

  // A handler cannot use a thread_local, since in a shared library that may
  // allocate.
  Request* FindOwn() {
    const auto place =
        std::ranges::lower_bound(by_handle, pthread_self(), {}, &Entry::first);
    return place != by_handle.end() && place->first == pthread_self()
               ? place->second
               : nullptr;
  }

  using Entry = std::pair<pthread_t, Request*>;
  std::vector<Request> all;
  std::vector<Entry> by_handle;
};

constinit std::atomic<Requests*> current = nullptr;
constinit std::atomic<int> handlers_running = 0;
constinit pid_t counted_in = 0;  // The process whose handlers those are.
constinit struct sigaction previous = {};

void Answer(Request& request, const void* context) {
  const NoCancellation no_cancellation;
  const Clock::time_point end =
      Clock::now() + std::chrono::milliseconds(1 << request.tries);
  request.tries = std::min(request.tries + 1, 7);
  while (request.stage == Stage::kWaiting && Clock::now() < end)
    std::this_thread::sleep_for(kNap);
  if (request.Advance(Stage::kWaiting, Stage::kIdle)) return;
  posix::Unwind(context, request.frames, request.unwound);
  request.stage = Stage::kDone;
}

void Handle(int number, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  ++handlers_running;
  Requests* const requests = current;
  Request* const own = requests != nullptr ? requests->FindOwn() : nullptr;
  const bool is_ours =
      own != nullptr && own->Advance(Stage::kAsked, Stage::kWaiting);
  if (is_ours) Answer(*own, context);
  --handlers_running;
  if (!is_ours) posix::CallHandler(previous, number, info, context);
  errno = saved_errno;
}

// A handler that came after ours stays, since it may pass the signal on to us.
void InstallHandler() {
  static constinit bool has_installed = false;
  struct sigaction found = {};
  sigaction(kSignal, nullptr, &found);
  if (!std::exchange(has_installed, true)) {
    previous = found;
  } else if (found.sa_handler != SIG_DFL && found.sa_handler != SIG_IGN) {
    return;
  }
  posix::PinModule();
  struct sigaction action = {};
  action.sa_sigaction = Handle;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigemptyset(&action.sa_mask);
  sigaction(kSignal, &action, nullptr);
}

void LetWaitersUnwind(std::vector<Request*> requests) {
  std::erase_if(requests,
                [](Request* one) { return one->stage != Stage::kWaiting; });
  if (requests.empty()) return;
  // One that gives up meanwhile stays idle until we ask again.
  std::array<uintptr_t, 4> frames = {};
  CaptureOwnStack(frames);
  // Whoever takes the loader's lock next may wait for the heap's while it holds
  // that.
  void* volatile block = std::malloc(1);
  std::free(block);
  for (Request* const request : requests)
    request->Advance(Stage::kWaiting, Stage::kUnwinding);
}

void AskAll(std::vector<Request>& all, IfAlive if_alive) {
  const auto is_over = [&](Request* request) {
    return request->stage == Stage::kDone ||
           !if_alive(*request->thread, [request] {
             if (request->Advance(Stage::kIdle, Stage::kAsked)) {
               request->asked_at = Clock::now();
               pthread_kill(request->thread->handle, kSignal);
             }
           });
  };
  std::vector<Request*> open;
  Clock::time_point end;
  for (size_t next = 0;
       next < all.size() || (!open.empty() && Clock::now() < end);) {
    const size_t recent = std::ranges::count_if(
        open, [since = Clock::now() - kSlow](Request* one) {
          return one->asked_at > since && one->stage != Stage::kDone;
        });
    const size_t added = std::min(kMostAtOnce - std::min(recent, kMostAtOnce),
                                  all.size() - next);
    for (size_t i = 0; i < added; ++i) open.push_back(&all[next++]);
    if (std::erase_if(open, is_over) + added > 0)
      end = Clock::now() + kPatience;
    if (!open.empty()) std::this_thread::sleep_for(kNap);
    LetWaitersUnwind(open);
  }
}

// A handler that is stuck may yet write to them.
void Retire(std::unique_ptr<Requests> requests) {
  current = nullptr;
  const Clock::time_point end = Clock::now() + kPatience;
  while (handlers_running > 0 && Clock::now() < end)
    std::this_thread::sleep_for(kNap);
  if (handlers_running > 0) absl::IgnoreLeak(requests.release());
}

}  // namespace

std::vector<CallStack> CaptureStacks(std::span<NativeThread* const> threads,
                                     IfAlive if_alive) {
  std::vector<CallStack> stacks(threads.size());
  if (threads.empty()) return stacks;
  auto requests = std::make_unique<Requests>(threads.size());
  for (size_t i = 0; i < threads.size(); ++i) {
    requests->all[i].thread = threads[i];
    requests->by_handle.emplace_back(threads[i]->handle, &requests->all[i]);
  }
  std::ranges::sort(requests->by_handle, {}, &Requests::Entry::first);
  if (std::exchange(counted_in, getpid()) != getpid()) handlers_running = 0;
  InstallHandler();

  current = requests.get();
  const absl::Cleanup retire = [&] { Retire(std::move(requests)); };
  AskAll(requests->all, if_alive);
  for (size_t i = 0; i < threads.size(); ++i) {
    const Request& request = requests->all[i];
    if (request.stage != Stage::kDone) continue;
    stacks[i].assign(request.frames.data(),
                     request.frames.data() + request.unwound.count);
  }
  return stacks;
}

size_t CaptureOwnStack(std::span<uintptr_t> frames) {
  posix::Unwound unwound;
  posix::Unwind(nullptr, frames, unwound);
  return unwound.count;
}

bool Symbolize(uintptr_t address, std::span<char> name) {
  return absl::Symbolize(reinterpret_cast<void*>(address), name.data(),
                         static_cast<int>(name.size()));
}

}  // namespace weft::backend
