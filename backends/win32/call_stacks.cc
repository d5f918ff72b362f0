// A thread is suspended only while its stack is copied, since it may hold any
// lock, the heap's and the unwinder's among them. The copy is then unwound.

#include "weft/backends/win32/flavour.h"
// After windows.h.
#include <dbghelp.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/strings/str_format.h"
#include "weft/backend.h"
#include "weft/backends/win32/unwind.h"

namespace weft::backend {
namespace {

#if defined(__x86_64__) || defined(_M_X64)
// Returns how many words the stack has, and copies them if there is room.
size_t CopyStack(HANDLE thread, CONTEXT& context, std::span<DWORD64> copy) {
  if (SuspendThread(thread) == static_cast<DWORD>(-1)) return 0;
  context.ContextFlags = CONTEXT_FULL;
  MEMORY_BASIC_INFORMATION region = {};
  size_t words = 0;
  // Only GetThreadContext waits until the thread has really stopped.
  if (GetThreadContext(thread, &context) &&
      VirtualQuery(reinterpret_cast<void*>(context.Rsp), &region,
                   sizeof(region)) != 0 &&
      region.State == MEM_COMMIT &&
      (region.Protect & (PAGE_GUARD | PAGE_NOACCESS)) == 0) {
    words = (reinterpret_cast<DWORD64>(region.BaseAddress) + region.RegionSize -
             context.Rsp) /
            sizeof(DWORD64);
    if (words <= copy.size()) {
      std::copy_n(reinterpret_cast<const DWORD64*>(context.Rsp), words,
                  copy.data());
    }
  }
  ResumeThread(thread);
  return words;
}

CallStack Capture(NativeThread& thread, IfAlive if_alive,
                  std::vector<DWORD64>& room) {
  CONTEXT context = {};
  size_t words = 0;
  do {
    room.resize(std::max(room.size(), 2 * words));
    words = 0;
    if_alive(thread, [&] { words = CopyStack(thread.handle, context, room); });
  } while (words > room.size());
  if (words == 0) return {};

  // Any register or word may be a frame pointer, which must now point into the
  // copy.
  const auto move = [&, original = context.Rsp](DWORD64& word) {
    if (word - original < words * sizeof(DWORD64)) {
      word += reinterpret_cast<DWORD64>(room.data()) - original;
    }
  };
  std::for_each_n(room.begin(), words, move);
  for (DWORD64* const word :
       {&context.Rsp, &context.Rbp, &context.Rbx, &context.Rsi, &context.Rdi,
        &context.R12, &context.R13, &context.R14, &context.R15}) {
    move(*word);
  }
  CallStack stack(kMaxFrames);
  stack.resize(win32::Unwind(context, stack));
  return stack;
}
#else
CallStack Capture(NativeThread&, IfAlive, std::vector<DWORD64>&) { return {}; }
#endif

// DbgHelp is for one thread at a time. It tells its users apart by their
// handles, so with one of our own we leave the program's use of it alone.
constinit SRWLOCK symbols_lock = SRWLOCK_INIT;
constinit HANDLE symbols = nullptr;

bool LoadSymbolsFor(uintptr_t address) {
  const HANDLE process = GetCurrentProcess();
  if (symbols == nullptr &&
      (!DuplicateHandle(process, process, process, &symbols, 0, FALSE,
                        DUPLICATE_SAME_ACCESS) ||
       !SymInitialize(symbols, nullptr, /*fInvadeProcess=*/FALSE))) {
    return false;
  }
  if (SymGetModuleBase64(symbols, address) != 0) return true;
  MEMORY_BASIC_INFORMATION region = {};
  std::array<wchar_t, 2048> path = {};
  return VirtualQuery(reinterpret_cast<void*>(address), &region,
                      sizeof(region)) != 0 &&
         region.Type == MEM_IMAGE &&
         GetModuleFileNameW(static_cast<HMODULE>(region.AllocationBase),
                            path.data(),
                            static_cast<DWORD>(path.size())) != 0 &&
         SymLoadModuleExW(symbols, nullptr, path.data(), nullptr,
                          reinterpret_cast<DWORD64>(region.AllocationBase), 0,
                          nullptr, 0) != 0;
}

}  // namespace

std::vector<CallStack> CaptureStacks(std::span<NativeThread* const> threads,
                                     IfAlive if_alive) {
  std::vector<DWORD64> room(8192);
  std::vector<CallStack> stacks;
  stacks.reserve(threads.size());
  for (NativeThread* const thread : threads)
    stacks.push_back(Capture(*thread, if_alive, room));
  return stacks;
}

size_t CaptureOwnStack(std::span<uintptr_t> frames) {
  CONTEXT context = {};
  RtlCaptureContext(&context);
  return win32::Unwind(context, frames);
}

bool Symbolize(uintptr_t address, std::span<char> name) {
  SYMBOL_INFO_PACKAGE symbol = {};
  symbol.si.SizeOfStruct = sizeof(symbol.si);
  symbol.si.MaxNameLen = MAX_SYM_NAME;
  DWORD64 offset = 0;
  AcquireSRWLockExclusive(&symbols_lock);
  const bool is_found = LoadSymbolsFor(address) &&
                        SymFromAddr(symbols, address, &offset, &symbol.si);
  ReleaseSRWLockExclusive(&symbols_lock);
  if (is_found)
    absl::SNPrintF(name.data(), name.size(), "%s", &symbol.si.Name[0]);
  return is_found;
}

}  // namespace weft::backend
