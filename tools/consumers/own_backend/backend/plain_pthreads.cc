// A backend that leaves stacks to libc and keeps nothing between threads. It
// defines how a thread starts and ends; names, priorities and the rest of the
// seam come from weft's POSIX support.

#include <pthread.h>
#include <signal.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/backends/posix/current.h"
#include "weft/backends/posix/os.h"
#include "weft/backends/posix/process.h"

namespace weft::backend {
namespace {

// The backend_data of each thread started here. An adopted one has null.
posix::ThreadEnds no_calls;

// The signal mask that the new thread is to start with.
sigset_t MaskFor(const StartRequest& request) {
  sigset_t mask;
  if (!request.block_signals) {
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    return mask;
  }
  sigfillset(&mask);
  for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
    sigdelset(&mask, fault);
  }
  return mask;
}

}  // namespace

Traits GetTraits() {
  Traits traits = posix::OsTraits();
  traits.name = "own";
  return traits;
}

absl::Status StartThread(NativeThread& thread, const StartRequest& request) {
  if (request.stack_size > PTRDIFF_MAX / 2) {
    return absl::InvalidArgumentError("stack_size: too large to represent");
  }
  if (absl::Status ready = posix::WatchThreadExits(); !ready.ok()) return ready;

  // libc takes its share from the stack, and rounds the size down.
  const posix::Process& process = posix::GetProcess();
  const size_t usable = std::max<size_t>(request.stack_size, PTHREAD_STACK_MIN);
  const sigset_t mask = MaskFor(request);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(
      &attributes, usable + process.stack_overhead + process.page_size);
  int error = pthread_attr_setsigmask_np(&attributes, &mask);
  pthread_t handle = {};
  thread.backend_data = &no_calls;  // The new thread reads this at once.
  if (error == 0) {
    error = pthread_create(&handle, &attributes, posix::ThreadMain, &thread);
  }
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    thread.backend_data = nullptr;
    // EAGAIN here means that there is no room for the thread or its stack.
    return absl::ErrnoToStatus(error == EAGAIN ? ENOMEM : error,
                               "pthread_create");
  }
  thread.handle = handle;
  thread.os_id = posix::OsId(handle);
  thread.stack_size = usable;
  return absl::OkStatus();
}

bool AwaitExit(NativeThread& thread, absl::Duration timeout) {
  const NoCancellation no_cancellation;
  if (timeout == absl::InfiniteDuration()) {
    return pthread_join(thread.handle, nullptr) == 0;
  }
  return posix::JoinWithin(thread.handle, timeout) == 0;
}

void ReleaseThread(NativeThread& thread, bool exited) {
  if (thread.backend_data != nullptr && !exited) pthread_detach(thread.handle);
}

void TrimCaches() {}

}  // namespace weft::backend
