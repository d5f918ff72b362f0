// For programs that want nothing between the OS and the body. The C runtime
// makes its per-thread block on first use and frees it from a callback.

#include <cstddef>

#include "absl/status/status.h"
#include "weft/backend.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend {
namespace {

DWORD WINAPI Entry(void* thread) {
  win32::ThreadMain(static_cast<NativeThread*>(thread));
  return 0;
}

absl::Status Create(NativeThread& thread, size_t reserve) {
  DWORD id = 0;
  thread.handle = CreateThread(nullptr, reserve, Entry, &thread,
                               STACK_SIZE_PARAM_IS_A_RESERVATION, &id);
  if (thread.handle == nullptr) {
    return win32::ErrorToStatus(GetLastError(), "CreateThread");
  }
  thread.os_id = id;
  return absl::OkStatus();
}

}  // namespace

Traits GetTraits() { return win32::TraitsNamed("win32-raw"); }

absl::Status StartThread(NativeThread& thread, const StartRequest& request) {
  return win32::StartWith(Create, thread, request);
}

}  // namespace weft::backend
