// The calling thread: which NativeThread it is, and how that hears of its exit.

#include "weft/backends/posix/current.h"

#include <cxxabi.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <span>

#include "absl/status/status.h"
#include "weft/backend.h"
#include "weft/backends/posix/errors.h"
#include "weft/backends/posix/os.h"
#include "weft/backends/posix/process.h"

#if defined(__GLIBC__) && defined(_LIBCPPABI_VERSION)
extern "C" void** __cxa_get_globals();  // NOLINT: the ABI's name.
#endif

namespace weft::backend {

constinit thread_local NativeThread* current_thread = nullptr;
constinit std::atomic<int> posix::spared_signal = 0;

namespace {

// Its value is the thread's NativeThread, plus one after the first round of
// key destructors. It is not a thread_local that counts the rounds, because
// macOS clears those in each round.
constexpr pthread_key_t kNoKey = std::numeric_limits<pthread_key_t>::max();
constinit std::atomic<pthread_key_t> exit_key = kNoKey;

constinit thread_local bool has_departed = false;

NativeThread* ThreadIn(void* value) {
  const uintptr_t rounds = reinterpret_cast<uintptr_t>(value) & 1;
  return reinterpret_cast<NativeThread*>(static_cast<char*>(value) - rounds);
}

void Finish(void* thread) {
  SetCancellable(false);
  static_cast<NativeThread*>(thread)->Finish();
}

// Key destructors run in no fixed order, and on musl one of them destroys the
// thread_locals. Asking for a second round puts Depart after all of those.
void OnKeyDestroyed(void* value) {
  NativeThread* const thread = ThreadIn(value);
  current_thread = thread;
  Finish(thread);
  if (value == thread && !has_departed &&
      pthread_setspecific(exit_key, static_cast<char*>(value) + 1) == 0) {
    return;
  }
  auto* const ends = static_cast<posix::ThreadEnds*>(thread->backend_data);
  if (ends != nullptr && ends->on_departure != nullptr)
    ends->on_departure(*ends);
  thread->Depart();
}

}  // namespace

absl::Status posix::WatchThreadExits() {
  PinModule();
  if (exit_key != kNoKey) return absl::OkStatus();
  // Not pthread_once: with musl, a fork during it would hang the child.
  pthread_key_t key;
  if (pthread_key_create(&key, OnKeyDestroyed) != 0) {
    return absl::ResourceExhaustedError("pthread_key_create: no key is left");
  }
  pthread_key_t unset = kNoKey;
  if (!exit_key.compare_exchange_strong(unset, key)) pthread_key_delete(key);
  return absl::OkStatus();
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
    return posix::ErrorToStatus(error, "pthread_setspecific");
  }
  thread.is_exiting = has_departed;
  thread.handle = pthread_self();
  thread.os_id = posix::OsId(thread.handle);
  const std::span<char> stack = posix::CurrentStack();
  thread.stack_size = stack.size();
  thread.stack_top = reinterpret_cast<uintptr_t>(stack.data() + stack.size());
  current_thread = &thread;
  return absl::OkStatus();
}

NativeThread* RecoverCurrentThread() {
  const pthread_key_t key = exit_key;
  return key != kNoKey ? ThreadIn(pthread_getspecific(key)) : nullptr;
}

void ForgetCurrentThread() {
  current_thread = nullptr;
  has_departed = true;
}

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
