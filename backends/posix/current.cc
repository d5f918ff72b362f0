// The calling thread: which NativeThread it is, and how that hears of its exit.

#include "weft/backends/posix/current.h"

#include <cxxabi.h>
#include <pthread.h>

#include <chrono>
#include <cstdint>

#include "absl/status/status.h"
#include "weft/backend.h"
#include "weft/backends/posix/os.h"
#include "weft/backends/posix/process.h"

#if defined(__GLIBC__) && defined(_LIBCPPABI_VERSION)
extern "C" void** __cxa_get_globals();  // NOLINT: the ABI's name.
#endif

namespace weft::backend {

constinit thread_local NativeThread* current_thread = nullptr;

namespace {

pthread_key_t exit_key;
int exit_key_error = 0;

void Finish(void* thread) {
  SetCancellable(false);
  static_cast<NativeThread*>(thread)->Finish();
}

// Key destructors run in no fixed order, and on musl one of them destroys the
// thread_locals. Asking for a second round puts Depart after all of those.
// The round is the value's lowest bit, since macOS frees our thread_locals in
// each round.
void OnKeyDestroyed(void* value) {
  const uintptr_t is_second = reinterpret_cast<uintptr_t>(value) & 1;
  char* const bytes = static_cast<char*>(value);
  auto* const thread = reinterpret_cast<NativeThread*>(bytes - is_second);
  current_thread = thread;
  Finish(thread);
  if (is_second == 0 && pthread_setspecific(exit_key, bytes + 1) == 0) return;
  auto* const ends = static_cast<posix::ThreadEnds*>(thread->backend_data);
  if (ends != nullptr && ends->on_departure != nullptr)
    ends->on_departure(*ends);
  thread->Depart();
}

}  // namespace

absl::Status posix::WatchThreadExits() {
  PinModule();
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    exit_key_error = pthread_key_create(&exit_key, OnKeyDestroyed);
  });
  if (exit_key_error == 0) return absl::OkStatus();
  return absl::ResourceExhaustedError("pthread_key_create: no key is left");
}

void* posix::ThreadMain(void* argument) {
  auto* const thread = static_cast<NativeThread*>(argument);
  current_thread = thread;
  auto* const ends = static_cast<ThreadEnds*>(thread->backend_data);
  if (ends != nullptr && ends->on_entry != nullptr) ends->on_entry(*ends);
  const bool is_watched = pthread_setspecific(exit_key, thread) == 0;
  // Not a scope guard: musl and macOS leave by pthread_exit without unwinding.
  pthread_cleanup_push(Finish, thread);
  thread->Run();
  Finish(thread);
  pthread_cleanup_pop(0);
  if (!is_watched) thread->Depart();
  return nullptr;
}

absl::Status AdoptThread(NativeThread& thread) {
  if (absl::Status status = posix::WatchThreadExits(); !status.ok()) {
    return status;
  }
  if (const int error = pthread_setspecific(exit_key, &thread); error != 0) {
    return absl::ErrnoToStatus(error, "pthread_setspecific");
  }
  thread.handle = pthread_self();
  thread.os_id = posix::OsId(thread.handle);
  thread.stack_size = posix::CurrentStackSize();
  current_thread = &thread;
  return absl::OkStatus();
}

void ForgetCurrentThread() { current_thread = nullptr; }

bool IsCurrentThread(const NativeThread& thread) {
  return pthread_equal(thread.handle, pthread_self()) != 0;
}

void RenewAfterFork(NativeThread& thread) {
  thread.os_id = posix::OsId(pthread_self());
}

bool MaySpin() {
  // Asking the kernel costs as much as the hand-off that a spin waits for.
  using Clock = std::chrono::steady_clock;
  static constinit thread_local Clock::time_point expiry;
  static constinit thread_local bool may_spin = false;
  if (const Clock::time_point now = Clock::now(); now >= expiry) {
    may_spin = posix::CurrentCpuCount() > 1;
    expiry = now + std::chrono::milliseconds(1);
  }
  return may_spin;
}

bool SetCancellable(bool cancellable) {
  int previous = 0;
  pthread_setcancelstate(
      cancellable ? PTHREAD_CANCEL_ENABLE : PTHREAD_CANCEL_DISABLE, &previous);
  return previous == PTHREAD_CANCEL_ENABLE;
}

void ResumeForcedUnwind() {
#if defined(__GLIBC__) && defined(_LIBCPPABI_VERSION)
  // libc++abi rethrows it as an ordinary exception, which finds no handler and
  // terminates. So start it again, first emptying the list of caught exceptions
  // (the ABI's first field), or leaving the handler would count as swallowing.
  *__cxa_get_globals() = nullptr;
  pthread_exit(PTHREAD_CANCELED);
#endif
}

}  // namespace weft::backend
