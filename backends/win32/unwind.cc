#include "weft/backends/win32/unwind.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/base/attributes.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend::win32 {

#if defined(__x86_64__) || defined(_M_X64)
namespace {

// MinGW has no __try, so a vectored handler does its job, for one walk at a
// time.
constinit SRWLOCK lock = SRWLOCK_INIT;
constinit std::atomic<DWORD> walker = 0;
CONTEXT before_walk;

LONG WINAPI EndWalk(EXCEPTION_POINTERS* exception) {
  if (walker != GetCurrentThreadId() ||
      exception->ExceptionRecord->ExceptionCode != EXCEPTION_ACCESS_VIOLATION) {
    return EXCEPTION_CONTINUE_SEARCH;
  }
  *exception->ContextRecord = before_walk;
  return EXCEPTION_CONTINUE_EXECUTION;
}

ABSL_ATTRIBUTE_NOINLINE void Walk(const CONTEXT& start,
                                  std::span<uintptr_t> frames,
                                  std::atomic<size_t>& count) {
  CONTEXT context = start;
  for (DWORD64 below = 0; count < frames.size() && context.Rsp > below;) {
    if (count > 0 && context.Rip == 0) return;
    below = context.Rsp;
    frames[count] = count == 0 ? context.Rip : context.Rip - 1;
    DWORD64 module = 0;
    auto* const function =
        RtlLookupFunctionEntry(frames[count++], &module, nullptr);
    if (function != nullptr) {
      void* handler_data = nullptr;
      DWORD64 frame = 0;
      RtlVirtualUnwind(UNW_FLAG_NHANDLER, module, context.Rip, function,
                       &context, &handler_data, &frame, nullptr);
    } else if (count == 1) {  // A function that calls none needs no entry.
      context.Rip = *reinterpret_cast<DWORD64*>(context.Rsp);
      context.Rsp += sizeof(DWORD64);
    }
  }
}

// EndWalk makes RtlCaptureContext return a second time.
ABSL_ATTRIBUTE_NOINLINE void WalkUntilItFaults(const CONTEXT& start,
                                               std::span<uintptr_t> frames,
                                               std::atomic<size_t>& count) {
  RtlCaptureContext(&before_walk);
  if (walker.exchange(GetCurrentThreadId()) == 0) Walk(start, frames, count);
  walker = 0;
}

}  // namespace

size_t Unwind(const CONTEXT& context, std::span<uintptr_t> frames) {
  std::atomic<size_t> count = 0;
  AcquireSRWLockExclusive(&lock);
  if (void* const handler = AddVectoredExceptionHandler(/*First=*/1, EndWalk)) {
    WalkUntilItFaults(context, frames, count);
    RemoveVectoredExceptionHandler(handler);
  }
  ReleaseSRWLockExclusive(&lock);
  return count;
}
#else
size_t Unwind(const CONTEXT& /*context*/, std::span<uintptr_t> /*frames*/) {
  return 0;
}
#endif

}  // namespace weft::backend::win32
