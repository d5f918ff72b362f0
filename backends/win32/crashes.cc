// Faults that nothing has handled. The report runs on a new thread, since
// finding names takes more stack than an overflow leaves, and may never end if
// the heap is damaged.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/strings/string_view.h"
#include "weft/backend.h"
#include "weft/backends/win32/flavour.h"
#include "weft/backends/win32/unwind.h"

namespace weft::backend {
namespace {

constexpr DWORD kPatienceMilliseconds = 10'000;

constinit CrashReporter* report_crash = nullptr;
constinit LPTOP_LEVEL_EXCEPTION_FILTER previous = nullptr;

// One thread reports at a time. The new thread may outlast its wait, so this is
// static.
constinit std::atomic<bool> is_reporting = false;
constinit std::atomic<bool> is_taken = false;
constinit Crash crash = {};
constinit std::array<uintptr_t, kMaxFrames> frames = {};
CONTEXT registers;

// Null for what is no fault, such as a C++ exception on its way to
// std::terminate.
const char* KindOf(DWORD code) {
  switch (code) {
    case EXCEPTION_ACCESS_VIOLATION:
      return "access violation";
    case EXCEPTION_ILLEGAL_INSTRUCTION:
    case EXCEPTION_PRIV_INSTRUCTION:
      return "illegal instruction";
    default:
      if (code >= EXCEPTION_FLT_DENORMAL_OPERAND &&
          code <= EXCEPTION_INT_OVERFLOW) {
        return "arithmetic fault";
      }
      return code >> 28 == 0xC ? "fault" : nullptr;
  }
}

// `is_helper` is null on the thread that crashed.
DWORD WINAPI ReportOnce(void* is_helper) {
  if (is_taken.exchange(true)) return 0;
  crash.may_symbolize = is_helper != nullptr;
  crash.frames = {frames.data(), win32::Unwind(registers, frames)};
  report_crash(crash);
  return 0;
}

void Report(const EXCEPTION_POINTERS& exception) {
  const EXCEPTION_RECORD& record = *exception.ExceptionRecord;
  crash = {.kind = KindOf(record.ExceptionCode),
           .is_overflow = record.ExceptionCode == EXCEPTION_STACK_OVERFLOW,
           .thread = CurrentThread()};
  if (record.ExceptionCode == EXCEPTION_ACCESS_VIOLATION) {
    crash.address = record.ExceptionInformation[1];
  }
  registers = *exception.ContextRecord;
  is_taken = false;
  if (const HANDLE helper =
          CreateThread(nullptr, 0, ReportOnce, &crash, 0, nullptr)) {
    WaitForSingleObject(helper, kPatienceMilliseconds);
    CloseHandle(helper);
  }
  ReportOnce(nullptr);  // No thread can begin while we hold the loader lock.
}

LONG WINAPI Filter(EXCEPTION_POINTERS* exception) {
  const DWORD error = GetLastError();
  if (KindOf(exception->ExceptionRecord->ExceptionCode) != nullptr) {
    for (DWORD waited = 0; waited < 2 * kPatienceMilliseconds; waited += 10) {
      if (!is_reporting.exchange(true)) {
        Report(*exception);
        is_reporting = false;
        break;
      }
      Sleep(10);
    }
  }
  SetLastError(error);
  return previous != nullptr ? previous(exception) : EXCEPTION_CONTINUE_SEARCH;
}

}  // namespace

void CatchCrashes(CrashReporter* report) {
  report_crash = report;
  previous = SetUnhandledExceptionFilter(Filter);
}

size_t CrashStackSize() { return 0; }

// It comes out of what each stack has beyond its usable size.
void PrepareForOverflow(std::span<char> /*memory*/) {
  constexpr ULONG kRoom = 32 << 10;
  ULONG bytes = kRoom;
  SetThreadStackGuarantee(&bytes);
  // Wine commits a whole stack at once, and leaves its guard page at the very
  // end. On Windows this page is not committed yet, so the call does nothing.
  MEMORY_BASIC_INFORMATION stack = {};
  VirtualQuery(&stack, &stack, sizeof(stack));
  DWORD previous_protection = 0;
  VirtualProtect(static_cast<char*>(stack.AllocationBase) + kRoom, 1,
                 PAGE_READWRITE | PAGE_GUARD, &previous_protection);
}

void ForgetCrashStack(std::span<char> /*memory*/) {}

void WriteToStandardError(absl::string_view text) {
  DWORD written = 0;
  WriteFile(GetStdHandle(STD_ERROR_HANDLE), text.data(),
            static_cast<DWORD>(text.size()), &written, nullptr);
}

}  // namespace weft::backend
