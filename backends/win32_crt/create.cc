// The default on Windows, and what Microsoft advises for code that uses the C
// runtime. The runtime sets up its per-thread block before the body, and wraps
// the body in the filter behind signal().

#include <process.h>

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "weft/backend.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend {
namespace {

unsigned __stdcall Entry(void* thread) {
  win32::ThreadMain(static_cast<NativeThread*>(thread));
  return 0;
}

absl::Status Create(NativeThread& thread, size_t reserve) {
  unsigned id = 0;
  // The runtime's own allocation can fail without setting the OS's error.
  SetLastError(ERROR_NOT_ENOUGH_MEMORY);
  const uintptr_t handle =
      _beginthreadex(nullptr, static_cast<unsigned>(reserve), Entry, &thread,
                     STACK_SIZE_PARAM_IS_A_RESERVATION, &id);
  if (handle == 0)
    return win32::ErrorToStatus(GetLastError(), "_beginthreadex");
  thread.handle = reinterpret_cast<HANDLE>(handle);  // NOLINT(*-int-to-ptr)
  thread.os_id = id;
  return absl::OkStatus();
}

}  // namespace

Traits GetTraits() { return win32::TraitsNamed("win32-crt"); }

absl::Status StartThread(NativeThread& thread, const StartRequest& request) {
  return win32::StartWith(Create, thread, request);
}

}  // namespace weft::backend
