// The signals of faults, and an alternate stack to handle them on.

#include <pthread.h>
#include <setjmp.h>  // NOLINT(modernize-deprecated-headers): for sigsetjmp.
#include <signal.h>  // NOLINT(modernize-deprecated-headers): for sigaction.
#include <sys/ucontext.h>
#include <time.h>  // NOLINT(modernize-deprecated-headers): for timer_create.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "weft/backend.h"
#include "weft/backends/posix/process.h"
#include "weft/backends/posix/signals.h"

#ifdef __linux__
#include <sys/syscall.h>
#endif

#if defined(__GLIBC__) && !defined(sigev_notify_thread_id)
#define sigev_notify_thread_id _sigev_un._tid
#endif

namespace weft::backend {
namespace {

struct Fault {
  int number;
  const char* kind;
  struct sigaction previous = {};
};
constinit std::array<Fault, 6> faults = {{{SIGABRT, "abort"},
                                          {SIGSEGV, "segmentation fault"},
                                          {SIGBUS, "bus error"},
                                          {SIGFPE, "arithmetic fault"},
                                          {SIGILL, "illegal instruction"},
                                          {SIGTRAP, "trap"}}};

constinit CrashReporter* report_crash = nullptr;

// One thread reports at a time. If that faults too, it comes back by `escape`.
constinit std::atomic<pthread_t> reporter = pthread_t{};
sigjmp_buf escape;

// Sends the caller a fault's signal after a while, unless it is destroyed
// first. A step can get stuck on a lock that the crash left locked, or on a
// pipe that nobody reads.
class Deadline {
 public:
#ifdef __linux__
  Deadline() {
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGTRAP;
    event.sigev_notify_thread_id = static_cast<pid_t>(syscall(SYS_gettid));
    if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) return;
    is_set_ = true;
    const itimerspec time = {.it_interval = {},
                             .it_value = {.tv_sec = 4, .tv_nsec = 0}};
    timer_settime(timer_, 0, &time, nullptr);
  }
  ~Deadline() {
    if (is_set_) timer_delete(timer_);
  }

 private:
  timer_t timer_ = {};
  bool is_set_ = false;
#endif
};

void UntilItFaults(absl::FunctionRef<void()> step) {
  [[maybe_unused]] const Deadline deadline;
  if (sigsetjmp(escape, /*savemask=*/1) == 0) step();
}

// By `raise` or `kill`, and not by a fault. It then has no address.
bool WasRaised(const siginfo_t& info) {
#ifdef __linux__
  return info.si_code <= 0;
#else
  return info.si_code <= 0 || info.si_code >= SI_USER;
#endif
}

// The most that a call touches below the stack pointer, or a guard may be away
// from where we take the stack to end.
constexpr uintptr_t kNear = 64 << 10;

void Report(const Fault& fault, const siginfo_t& info, void* context) {
  // Not CurrentThread: in a shared library, reading a thread_local may
  // allocate.
  Crash crash = {.kind = fault.kind, .thread = RecoverCurrentThread()};
  const bool has_bounds =
      crash.thread != nullptr && crash.thread->stack_size != 0;
  const uintptr_t top = has_bounds ? crash.thread->stack_top : 0;
  const uintptr_t bottom = has_bounds ? top - crash.thread->stack_size : 0;
  const bool was_raised = WasRaised(info);
  const auto [instruction, stack] = posix::RegistersIn(context);
  std::array<uintptr_t, kMaxFrames> frames = {};
  posix::Unwound unwound;
  {
    // A call through a bad pointer has left no frame to unwind from.
    const bool is_bad_call =
        fault.number == SIGSEGV && !was_raised &&
        instruction == reinterpret_cast<uintptr_t>(info.si_addr);
    const auto original = static_cast<ucontext_t*>(context)->uc_mcontext;
    UntilItFaults([&] {
      if (is_bad_call) posix::UndoCall(context);
      posix::Unwind(context, frames, unwound, bottom - kNear);
    });
    static_cast<ucontext_t*>(context)->uc_mcontext = original;
  }
  crash.frames = {frames.data(), unwound.count};

  if (fault.number == SIGSEGV || fault.number == SIGBUS) {
    // A handler that came after ours passes the signal on by raising it anew,
    // which leaves only the frames to go by.
    if (!was_raised) crash.address = reinterpret_cast<uintptr_t>(info.si_addr);
    const uintptr_t address = crash.address.value_or(0);
    crash.is_overflow =
        was_raised ? has_bounds && unwound.lowest_frame < bottom + kNear / 16
                   : address - (stack - kNear) < kNear + kNear / 16 ||
                         (has_bounds && stack < bottom && address >= stack &&
                          address < bottom && bottom - stack < 256 * kNear);
  }
  UntilItFaults([&] { report_crash(crash); });
}

// As the OS would have, without us.
void PassOn(const Fault& fault, siginfo_t* info, void* context) {
  const struct sigaction& previous = fault.previous;
  const bool was_raised = WasRaised(*info);
  if (previous.sa_handler == SIG_IGN && was_raised) return;
  const bool has_handler =
      previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN;
  if (!has_handler || (previous.sa_flags & SA_RESETHAND) != 0)
    signal(fault.number, SIG_DFL);
  sigset_t mask = previous.sa_mask;
  if (!has_handler || (previous.sa_flags & SA_NODEFER) == 0)
    sigaddset(&mask, fault.number);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);  // Until we return.
  if (posix::CallHandler(previous, fault.number, info, context)) return;
  // It comes as we return, so a core file shows the registers of the fault.
  raise(fault.number);
}

void Handle(int number, siginfo_t* info, void* context) {
  if (reporter == pthread_self()) siglongjmp(escape, 1);
  const int saved_errno = errno;
  const Fault& fault = *std::ranges::find(faults, number, &Fault::number);
  // Another thread's report will end the process, unless it is stuck.
  for (int tries = 0; tries < 1000; ++tries) {
    const NoCancellation no_cancellation;
    if (pthread_t none = {};
        reporter.compare_exchange_strong(none, pthread_self())) {
      Report(fault, *info, context);
      reporter = pthread_t{};
      break;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  errno = saved_errno;
  PassOn(fault, info, context);
}

// Puts back any stack but ours, such as a sanitizer's.
void SetAlternateStack(const stack_t& wanted, const void* ours) {
  stack_t found = {};
  if (sigaltstack(&wanted, &found) == 0 && (found.ss_flags & SS_DISABLE) == 0 &&
      found.ss_sp != ours) {
    sigaltstack(&found, nullptr);
  }
}

}  // namespace

void CatchCrashes(CrashReporter* report) {
  posix::PinModule();
  report_crash = report;
  // The unwinder's first call does things that a handler must not.
  std::array<uintptr_t, 4> frames = {};
  CaptureOwnStack(frames);
  struct sigaction action = {};
  action.sa_sigaction = Handle;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  sigemptyset(&action.sa_mask);
  for (Fault& fault : faults) {
    sigaction(fault.number, nullptr, &fault.previous);
    sigaction(fault.number, &action, nullptr);
  }
}

// Room for our report, and for a handler that passes the signal on to us.
size_t CrashStackSize() { return std::max<size_t>(SIGSTKSZ, 96 << 10); }

void PrepareForOverflow(std::span<char> memory) {
  stack_t stack = {};
  stack.ss_sp = memory.data();
  stack.ss_size = memory.size();
  SetAlternateStack(stack, memory.data());
}

void ForgetCrashStack(std::span<char> memory) {
  stack_t stack = {};
  stack.ss_flags = SS_DISABLE;
  stack.ss_size = memory.size();  // macOS checks it even so.
  SetAlternateStack(stack, memory.data());
}

// A closed pipe must not end the process before the crash does.
void WriteToStandardError(absl::string_view text) {
  sigset_t pipe_signal;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &mask);
  while (!text.empty()) {
    const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) break;
    text.remove_prefix(written);
  }
  sigset_t pending;
  if (int number = 0; !text.empty() && sigpending(&pending) == 0 &&
                      sigismember(&pending, SIGPIPE) == 1) {
    sigwait(&pipe_signal, &number);
  }
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

}  // namespace weft::backend
