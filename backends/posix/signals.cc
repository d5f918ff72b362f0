#include "weft/backends/posix/signals.h"

#include <signal.h>  // NOLINT(modernize-deprecated-headers): for sigaction.
#include <sys/ucontext.h>
#include <unwind.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

// musl does not tell the unwinder how to get from a signal handler to the code
// that was interrupted. So we call the unwinder through a function whose tables
// do.
#if defined(__linux__) && defined(__x86_64__) && !defined(__GLIBC__)
#define WEFT_DESCRIBES_SIGNAL_FRAME
extern "C" void WeftBacktraceFrom(_Unwind_Trace_Fn visit, void* argument,
                                  const greg_t* from_r12);
// Each escape is DWARF for "the caller's value of this register is at %rbx +
// offset".
asm(R"(
  .pushsection .text
  .type WeftBacktraceFrom, @function
WeftBacktraceFrom:
  .cfi_startproc
  .cfi_signal_frame
  push %rbx
  mov %rdx, %rbx
  .cfi_escape 0x0f, 4, 0x73, 0xd8, 0, 0x06  # %rsp, read from offset 88
  .cfi_escape 0x10, 16, 3, 0x73, 0xe0, 0    # %rip, at 96
  .cfi_escape 0x10, 3, 2, 0x73, 56          # %rbx
  .cfi_escape 0x10, 6, 2, 0x73, 48          # %rbp
  .cfi_escape 0x10, 12, 2, 0x73, 0
  .cfi_escape 0x10, 13, 2, 0x73, 8
  .cfi_escape 0x10, 14, 2, 0x73, 16
  .cfi_escape 0x10, 15, 2, 0x73, 24
  call _Unwind_Backtrace@PLT
  pop %rbx
  ret
  .cfi_endproc
  .size WeftBacktraceFrom, . - WeftBacktraceFrom
  .popsection
)");
#endif

namespace weft::backend::posix {
namespace {

struct Walk {
  std::span<uintptr_t> frames;
  Unwound& result;
  uintptr_t floor;
  uintptr_t interrupted;  // Zero once it has been reached.
  const bool is_in_handler;
};

// These overwrite their own saved registers as they jump to a catch block.
bool IsThrowing(_Unwind_Context* frame) {
  const uintptr_t function = _Unwind_GetRegionStart(frame);
  const auto is = [function](auto* known) {
    return function == reinterpret_cast<uintptr_t>(known);
  };
  return is(&_Unwind_RaiseException) || is(&_Unwind_Resume) ||
         is(&_Unwind_Resume_or_Rethrow) || is(&_Unwind_ForcedUnwind);
}

_Unwind_Reason_Code AddFrame(_Unwind_Context* frame, void* argument) {
  Walk& walk = *static_cast<Walk*>(argument);
  int is_exact = 0;
  const uintptr_t address = _Unwind_GetIPInfo(frame, &is_exact);
  if (address == 0) return _URC_END_OF_STACK;
  if (const uintptr_t place = _Unwind_GetCFA(frame); place >= walk.floor) {
    walk.result.lowest_frame = std::min(walk.result.lowest_frame, place);
  }
  size_t& count = walk.result.count;
  if (address == walk.interrupted) {
    walk.interrupted = 0;
    count = 1;  // The frames so far were the handler's.
  } else {
    walk.frames[count++] = is_exact != 0 ? address : address - 1;
  }
  const bool is_last =
      count == walk.frames.size() || (walk.is_in_handler && IsThrowing(frame));
  return is_last ? _URC_END_OF_STACK : _URC_NO_REASON;
}

}  // namespace

bool CallHandler(const struct sigaction& action, int number, siginfo_t* info,
                 void* context) {
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
    return false;
  (action.sa_flags & SA_SIGINFO) != 0
      ? action.sa_sigaction(number, info, context)
      : action.sa_handler(number);
  return true;
}

Registers RegistersIn(const void* context) {
  [[maybe_unused]] const auto& machine =
      static_cast<const ucontext_t*>(context)->uc_mcontext;
  [[maybe_unused]] const auto both = [](auto instruction, auto stack) {
    return Registers{static_cast<uintptr_t>(instruction),
                     static_cast<uintptr_t>(stack)};
  };
#if defined(__linux__) && defined(__x86_64__)
  return both(machine.gregs[REG_RIP], machine.gregs[REG_RSP]);
#elif defined(__linux__) && defined(__aarch64__)
  return both(machine.pc, machine.sp);
#elif defined(__FreeBSD__) && defined(__x86_64__)
  return both(machine.mc_rip, machine.mc_rsp);
#elif defined(__APPLE__) && defined(__x86_64__)
  return both(machine->__ss.__rip, machine->__ss.__rsp);
#elif defined(__APPLE__) && defined(__aarch64__)
  return both(__darwin_arm_thread_state64_get_pc(machine->__ss),
              __darwin_arm_thread_state64_get_sp(machine->__ss));
#else
  return {};
#endif
}

void UndoCall(void* context) {
  [[maybe_unused]] auto& machine =
      static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__linux__) && defined(__x86_64__)
  machine.gregs[REG_RIP] =
      *reinterpret_cast<greg_t*>(machine.gregs[REG_RSP]) - 1;
  machine.gregs[REG_RSP] += sizeof(greg_t);
#elif defined(__linux__) && defined(__aarch64__)
  machine.pc = machine.regs[30] - 4;
#endif
}

void Unwind(const void* context, std::span<uintptr_t> frames, Unwound& result,
            uintptr_t floor) {
  Walk walk = {frames, result, floor,
               context != nullptr ? RegistersIn(context).instruction : 0,
               context != nullptr};
  // First, in case the unwinder cannot get past the handler.
  if (walk.interrupted != 0) frames[result.count++] = walk.interrupted;
#ifdef WEFT_DESCRIBES_SIGNAL_FRAME
  if (context != nullptr) {
    return WeftBacktraceFrom(
        AddFrame, &walk,
        &static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_R12]);
  }
#endif
  _Unwind_Backtrace(AddFrame, &walk);
}

}  // namespace weft::backend::posix
