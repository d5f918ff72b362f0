// The calling thread: which NativeThread it is, and how that hears of its exit.

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "weft/backend.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend {
namespace {

// Not a thread_local: MinGW frees those before an exiting thread is done.
constinit std::atomic<DWORD> current_slot = TLS_OUT_OF_INDEXES;
constinit std::atomic<DWORD> exit_slot = FLS_OUT_OF_INDEXES;

constinit std::atomic<BOOLEAN(WINAPI*)()> shutdown_in_progress = nullptr;

template <typename Function>
void Find(const wchar_t* module, const char* name,
          std::atomic<Function*>& function) {
  const HMODULE handle = GetModuleHandleW(module);
  if (handle == nullptr) return;
  function = reinterpret_cast<Function*>(
      reinterpret_cast<void (*)()>(GetProcAddress(handle, name)));
}

// Windows calls this first when a thread exits, by ExitThread too. The loader
// lock is not yet held, and thread_locals are intact.
void WINAPI OnFiberEnd(void* thread) {
  // Deleting a fiber also gets here, on a thread that may live on.
  if (thread != CurrentThread() || IsThreadAFiber()) return;
  // As on POSIX, the thread that ends the process runs no teardown.
  if (OtherThreadsWereKilled()) return;
  static_cast<NativeThread*>(thread)->Finish();
}

// Windows calls this last, after the runtime has destroyed the thread_locals.
void NTAPI OnLoaderEvent(void* /*module*/, DWORD event, void* /*reserved*/) {
  if (event != DLL_THREAD_DETACH) return;
  if (NativeThread* const thread = CurrentThread()) {
    thread->Finish();
    thread->Depart();
  }
}

// Returns false if `slot` is still unset. Racing callers agree without waiting,
// since one of them may hold the loader lock.
template <typename Allocate, typename Free>
bool AllocateOnce(std::atomic<DWORD>& slot, Allocate allocate, Free free) {
  DWORD unset = TLS_OUT_OF_INDEXES;
  if (slot != unset) return true;
  const DWORD index = allocate();
  if (index == unset) return false;
  if (!slot.compare_exchange_strong(unset, index)) free(index);
  return true;
}

DWORD AllocateExitSlot() {
  // From here on Windows holds pointers into this module.
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
      reinterpret_cast<LPCWSTR>(&exit_slot), &module);
  Find(L"ntdll.dll", "RtlDllShutdownInProgress", shutdown_in_progress);
  Find(L"kernelbase.dll", "SetThreadDescription",
       win32::set_thread_description);
  return FlsAlloc(OnFiberEnd);
}

bool MakeCurrent(NativeThread* thread) {
  if (!TlsSetValue(current_slot, thread)) return false;
  // A fiber can be deleted long before its thread ends. For one of those, or
  // should this fail, OnLoaderEvent does all the work.
  if (!IsThreadAFiber()) FlsSetValue(exit_slot, thread);
  return true;
}

// With MSVC an exception that finds no handler reaches std::terminate only by
// the top-level filter, which crash reporters replace. noexcept does not need
// that, and there it leaves the throw site on the stack. With clang-cl it does
// not.
#if defined(_MSC_VER) && !defined(__clang__)
constexpr bool kStopsExceptions = true;
#else
constexpr bool kStopsExceptions = false;
#endif
void Run(NativeThread& thread) noexcept(kStopsExceptions) { thread.Run(); }

}  // namespace

// The loader calls these pointers in the order of their sections' names, and
// the runtimes' own are in .CRT$XLB to .CRT$XLF.
#ifdef _MSC_VER
#ifdef _M_IX86
#pragma comment(linker, "/INCLUDE:__tls_used")
#pragma comment(linker, "/INCLUDE:_weft_loader_callback")
#else
#pragma comment(linker, "/INCLUDE:_tls_used")
#pragma comment(linker, "/INCLUDE:weft_loader_callback")
#endif
#pragma section(".CRT$XLY", read)
#define WEFT_LOADER_CALLBACK __declspec(allocate(".CRT$XLY"))
#else
#define WEFT_LOADER_CALLBACK __attribute__((section(".CRT$XLY"), used))
#endif
extern "C" WEFT_LOADER_CALLBACK const PIMAGE_TLS_CALLBACK weft_loader_callback =
    OnLoaderEvent;

constinit std::atomic<HRESULT(WINAPI*)(HANDLE, PCWSTR)>
    win32::set_thread_description = nullptr;

absl::Status win32::WatchThreadExits() {
  if (!AllocateOnce(current_slot, TlsAlloc, TlsFree)) {
    return absl::ResourceExhaustedError("TlsAlloc: no slot is left");
  }
  if (!AllocateOnce(exit_slot, AllocateExitSlot, FlsFree)) {
    return absl::ResourceExhaustedError("FlsAlloc: no slot is left");
  }
  return absl::OkStatus();
}

void win32::ThreadMain(NativeThread* thread) {
#ifdef __SSE__
  _mm_setcsr(
      static_cast<unsigned>(reinterpret_cast<uintptr_t>(thread->backend_data)));
#endif
  const bool is_watched = MakeCurrent(thread);
  Run(*thread);
  thread->Finish();
  if (!is_watched) thread->Depart();
}

absl::Status AdoptThread(NativeThread& thread) {
  if (absl::Status status = win32::WatchThreadExits(); !status.ok()) {
    return status;
  }
  if (!DuplicateHandle(GetCurrentProcess(), GetCurrentThread(),
                       GetCurrentProcess(), &thread.handle, 0, FALSE,
                       DUPLICATE_SAME_ACCESS)) {
    return win32::ErrorToStatus(GetLastError(), "DuplicateHandle");
  }
  if (!MakeCurrent(&thread)) {
    CloseHandle(thread.handle);
    return absl::ResourceExhaustedError("TlsSetValue: out of memory");
  }
  thread.os_id = GetCurrentThreadId();
  MEMORY_BASIC_INFORMATION stack = {};
  VirtualQuery(&stack, &stack, sizeof(stack));
  thread.stack_top =
      reinterpret_cast<uintptr_t>(stack.BaseAddress) + stack.RegionSize;
  thread.stack_size =
      thread.stack_top - reinterpret_cast<uintptr_t>(stack.AllocationBase);
  return absl::OkStatus();
}

NativeThread* CurrentThread() {
  // Relaxed: a thread with a value there has already seen the index.
  const DWORD slot = current_slot.load(std::memory_order_relaxed);
  if (slot == TLS_OUT_OF_INDEXES) return nullptr;
  const DWORD error = GetLastError();  // TlsGetValue clears it.
  void* const thread = TlsGetValue(slot);
  SetLastError(error);
  return static_cast<NativeThread*>(thread);
}

void ForgetCurrentThread() { TlsSetValue(current_slot, nullptr); }

bool IsCurrentThread(const NativeThread& thread) {
  // An id is not reused while a handle to its thread is open.
  return thread.os_id == GetCurrentThreadId();
}

uint32_t GetLastOsError() { return GetLastError(); }

void SetLastOsError(uint32_t error) { SetLastError(error); }

bool OtherThreadsWereKilled() {
  // Null until weft has met a thread, and until then it has none to wait for.
  const auto ask = shutdown_in_progress.load();
  return ask != nullptr && ask();
}

}  // namespace weft::backend
