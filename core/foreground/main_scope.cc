#include "weft/main_scope.h"

#include <memory>
#include <mutex>
#include <utility>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/shared/list.h"
#include "weft/thread/foreground_ticket.h"
#include "weft/thread/fork_safe.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace {

using internal::ThreadState;

struct Ticket final : internal::ForegroundTicket {
  explicit Ticket(ThreadState& state) : thread(state.Share()) {}
  void Return(bool has_finished) override;

  const internal::StatePtr<> thread;
  internal::Link<Ticket> link;
};
using Tickets = internal::List<Ticket, &Ticket::link>;

struct Foreground {
  void AfterFork() {
    sweeps = 0;
    for (Tickets inherited :
         {std::exchange(running, {}), std::exchange(exiting, {})}) {
      while (Ticket* const ticket = inherited.PopFront()) {
        const bool is_own = ticket->thread.get() == ThreadState::Current();
        (is_own ? running : lost).PushBack(ticket);
      }
    }
  }

  int scopes = 0;
  int sweeps = 0;  // Under way, each with some of `exiting` in hand.
  Tickets running;
  // Done with weft, but their thread_local destructors may still use statics.
  Tickets exiting;
  Tickets lost;  // Left behind by a fork.
};
using Globals = internal::ForkSafe<Foreground>;

// Lets go of the exiting threads that are gone, without blocking.
void SweepWith(std::unique_lock<std::mutex>& lock) {
  Globals& globals = Globals::Get();
  Tickets unchecked = std::exchange(globals.exiting, {});
  ++globals.sweeps;
  while (Ticket* const ticket = unchecked.PopFront()) {
    lock.unlock();
    const bool is_gone = ticket->thread->HasExited();
    if (is_gone) delete ticket;
    lock.lock();
    if (!is_gone) globals.exiting.PushBack(ticket);
  }
  --globals.sweeps;
}

void Ticket::Return(bool has_finished) {
  const bool is_exiting = has_finished && thread->Watch();
  Globals& globals = Globals::Get();
  {
    std::unique_lock lock(globals.mutex);
    SweepWith(lock);
    globals.running.Remove(this);
    if (is_exiting) globals.exiting.PushBack(this);
    if (globals.running.empty()) globals.changed.notify_all();
  }
  if (!is_exiting) delete this;
}

internal::ForegroundTicket* Issue(ThreadState& thread) {
  auto ticket = std::make_unique<Ticket>(thread);
  Globals& globals = Globals::Get();
  const std::lock_guard lock(globals.mutex);
  if (globals.scopes == 0) return nullptr;
  globals.running.PushBack(ticket.get());
  return ticket.release();
}

void LeaveForeground() {
  ThreadState* const self = ThreadState::Current();
  if (self == nullptr) return;
  self->WithSettings([](internal::Settings& settings) {
    settings.Change({.foreground = false}).IgnoreError();
  });
}

}  // namespace

MainScope::MainScope() {
  internal::ForegroundTicket::issuer = Issue;
  internal::ForegroundTicket::sweeper = [] {
    std::unique_lock lock(Globals::Get().mutex);
    SweepWith(lock);
  };
  Globals& globals = Globals::Get();
  const std::lock_guard lock(globals.mutex);
  ++globals.scopes;
}

MainScope::~MainScope() {
  const backend::NoCancellation no_cancellation;
  Globals& globals = Globals::Get();
  std::unique_lock lock(globals.mutex);
  // An inner scope leaves the waiting to the outermost.
  while (globals.scopes == 1) {
    lock.unlock();
    LeaveForeground();  // Or we would wait for ourselves.
    lock.lock();
    globals.changed.wait(lock, [&] { return globals.running.empty(); });
    SweepWith(lock);
    if (globals.running.empty() && globals.exiting.empty() &&
        globals.sweeps == 0)
      break;
    // Polled, since an owner may be joining the same thread, and only one may.
    lock.unlock();
    absl::SleepFor(absl::Microseconds(100));
    lock.lock();
  }
  --globals.scopes;
}

}  // namespace weft
