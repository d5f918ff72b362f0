// Starting, joining and releasing pthreads.

#include <pthread.h>
#include <signal.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/backends/posix/current.h"
#include "weft/backends/posix/errors.h"
#include "weft/backends/posix/os.h"
#include "weft/backends/posix/process.h"
#include "weft/backends/posix/reaper.h"
#include "weft/backends/posix/stack_cache.h"

namespace weft::backend {
namespace {

// A new thread inherits its creator's mask, so blocking around the creation
// leaves no instant in which it could take a signal.
int CreateWithSignalsBlocked(const pthread_attr_t& attributes,
                             NativeThread& thread) {
  sigset_t blocked;
  sigfillset(&blocked);
  // Faulting with one of these blocked is undefined.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigdelset(&blocked, fault);
  }
  if (posix::spared_signal != 0) sigdelset(&blocked, posix::spared_signal);
  sigset_t previous;
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  const int error =
      pthread_create(&thread.handle, &attributes, posix::ThreadMain, &thread);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return error;
}

absl::Status Create(NativeThread& thread, const StartRequest& request,
                    size_t size) {
  posix::Stack* const stack = posix::AcquireStack(size);
  if (stack == nullptr) return posix::ErrorToStatus(ENOMEM, "stack_size: mmap");
  if (stack->base != nullptr) size = stack->size;
  thread.backend_data = static_cast<posix::ThreadEnds*>(stack);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (request.priority) posix::PresetPriority(attributes, *request.priority);
  int error = stack->base != nullptr
                  ? pthread_attr_setstack(&attributes, stack->base, size)
                  : pthread_attr_setstacksize(&attributes, size);
  if (error == 0) {
    error = request.block_signals ? CreateWithSignalsBlocked(attributes, thread)
                                  : pthread_create(&thread.handle, &attributes,
                                                   posix::ThreadMain, &thread);
  }
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    posix::RecycleStack(stack);
    const absl::Status status = posix::ErrorToStatus(error, "pthread_create");
    // Here EAGAIN means a limit on threads or memory.
    return error == EAGAIN ? absl::ResourceExhaustedError(status.message())
                           : status;
  }
  stack->thread = thread.handle;
  thread.os_id = posix::OsId(thread.handle);
  thread.stack_size = size - posix::GetProcess().stack_overhead;

  return absl::OkStatus();
}

}  // namespace

Traits GetTraits() { return posix::OsTraits(); }

absl::Status StartThread(NativeThread& thread, const StartRequest& request) {
  if (request.stack_size > PTRDIFF_MAX / 2) {
    return absl::InvalidArgumentError("stack_size: too large to represent");
  }
  if (absl::Status status = posix::WatchThreadExits(); !status.ok()) {
    return status;
  }

  const size_t size = posix::RoundUpToPage(
      std::max<size_t>(request.stack_size, PTHREAD_STACK_MIN) +
      posix::GetProcess().stack_overhead);

  posix::Reap();
  const absl::Status status = Create(thread, request, size);
  if (!absl::IsResourceExhausted(status)) return status;
  TrimCaches();
  absl::Status retried = Create(thread, request, size);
  if (!retried.ok()) TrimCaches();
  return retried;
}

bool AwaitExit(NativeThread& thread, absl::Duration timeout) {
  const NoCancellation no_cancellation;
  const int error = timeout == absl::InfiniteDuration()
                        ? pthread_join(thread.handle, nullptr)
                        : posix::JoinWithin(thread.handle, timeout);
  if (error == EINVAL || error == ESRCH) {
    ABSL_LOG(FATAL) << "weft: thread " << thread.os_id
                    << " was joined or detached through its native handle";
  }
  return error == 0;
}

void ReleaseThread(NativeThread& thread, bool exited) {
  auto* const stack = static_cast<posix::Stack*>(
      static_cast<posix::ThreadEnds*>(thread.backend_data));
  if (stack == nullptr) return;  // Adopted: its creator frees it.
  posix::Reap();
  if (exited) {
    posix::RecycleStack(stack);
  } else {
    posix::Abandon(stack);
  }
}

void TrimCaches() {
  posix::Reap();
  posix::UnmapCachedStacks();
}

}  // namespace weft::backend
