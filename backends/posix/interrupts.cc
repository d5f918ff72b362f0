// SIGINT, SIGTERM and SIGHUP. The handler only writes to a pipe, which is one
// of the few things that it may do on every POSIX system.

#include <fcntl.h>
#include <signal.h>  // NOLINT(modernize-deprecated-headers): for sigaction.
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>

#include "absl/status/status.h"
#include "weft/backend.h"
#include "weft/backends/posix/errors.h"

namespace weft::backend {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

constinit std::array<struct sigaction, kSignals.size()> previous = {};
constinit std::atomic<bool> has_caught = false;
// The pipe is never closed, since a handler on another thread may be about to
// write to it. The child of a fork makes its own.
constinit std::atomic<pid_t> pipe_owner = 0;
constinit std::atomic<int> read_end = -1;
constinit std::atomic<int> write_end = -1;
constinit std::atomic<bool> is_wait_over = false;

void WakeWaiter() {
  const char byte = 0;
  // It fails only if the pipe is full, and then the waiter wakes anyway.
  [[maybe_unused]] const ssize_t written = write(write_end, &byte, 1);
}

void Handle(int number);

// Leaves alone a handler that someone has installed since.
void RestoreHandlers() {
  for (size_t i = 0; i < kSignals.size(); ++i) {
    struct sigaction current = {};
    sigaction(kSignals[i], nullptr, &current);
    if (current.sa_handler == Handle) {
      sigaction(kSignals[i], &previous[i], nullptr);
    }
  }
}

void Handle(int number) {
  const int saved_errno = errno;
  if (getpid() == pipe_owner && !has_caught.exchange(true)) {
    WakeWaiter();
  } else {
    RestoreHandlers();
    // Not if a later handler has passed the signal on to us: it would get it
    // again. Ours is blocked until we return.
    struct sigaction current = {};
    sigaction(number, nullptr, &current);
    for (size_t i = 0; i < kSignals.size(); ++i) {
      if (kSignals[i] == number && current.sa_handler == previous[i].sa_handler)
        raise(number);
    }
  }
  errno = saved_errno;
}

absl::Status OpenPipe() {
  if (pipe_owner == getpid()) return absl::OkStatus();
  std::array<int, 2> ends = {};
  if (pipe(ends.data()) != 0) return posix::ErrorToStatus(errno, "pipe");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  fcntl(ends[1], F_SETFL, O_NONBLOCK);
  read_end = ends[0];
  write_end = ends[1];
  pipe_owner = getpid();
  return absl::OkStatus();
}

}  // namespace

absl::Status CatchInterrupts() {
  if (absl::Status status = OpenPipe(); !status.ok()) return status;
  has_caught = false;
  is_wait_over = false;
  struct sigaction action = {};
  action.sa_handler = Handle;
  action.sa_flags = SA_RESTART;
  sigemptyset(&action.sa_mask);
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &previous[i]);
    // That is how nohup says that the program is to outlive its terminal.
    if (kSignals[i] == SIGHUP && previous[i].sa_handler == SIG_IGN) continue;
    sigaction(kSignals[i], &action, nullptr);
  }
  return absl::OkStatus();
}

// A byte only says to look at the flags, so one left from earlier does no harm.
bool AwaitInterrupt() {
  while (!has_caught && !is_wait_over) {
    std::array<char, 64> bytes = {};
    if (read(read_end, bytes.data(), bytes.size()) <= 0 && errno != EINTR)
      break;
  }
  return has_caught;
}

void EndInterruptWait() {
  is_wait_over = true;
  WakeWaiter();
}

void ReleaseInterrupts() { RestoreHandlers(); }

}  // namespace weft::backend
