// Starting, joining and releasing Windows threads.

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include <cstddef>
#include <cstdint>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend {
namespace {

// Reservations come in these units. One more pays for the guard pages and the
// frames between the OS and the body.
constexpr size_t kGranule = 64 << 10;

absl::StatusCode CodeOf(DWORD error) {
  switch (error) {
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
    case ERROR_NO_SYSTEM_RESOURCES:
    case ERROR_NOT_ENOUGH_QUOTA:
    case ERROR_MAX_THRDS_REACHED:
    case ERROR_TOO_MANY_OPEN_FILES:
      return absl::StatusCode::kResourceExhausted;
    case ERROR_ACCESS_DENIED:
    case ERROR_PRIVILEGE_NOT_HELD:
      return absl::StatusCode::kPermissionDenied;
    case ERROR_INVALID_PARAMETER:
      return absl::StatusCode::kInvalidArgument;
    default:
      return absl::StatusCode::kUnknown;
  }
}

}  // namespace

absl::Status win32::ErrorToStatus(DWORD error, absl::string_view call) {
  return {CodeOf(error),
          absl::StrCat(
              call, ": error ", error, ": ",
              absl::StripTrailingAsciiWhitespace(
                  std::system_category().message(static_cast<int>(error))))};
}

size_t DefaultStackSize() {
  const auto* const image =
      reinterpret_cast<const char*>(GetModuleHandleW(nullptr));
  const auto* const headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      image + reinterpret_cast<const IMAGE_DOS_HEADER*>(image)->e_lfanew);
  return headers->OptionalHeader.SizeOfStackReserve;
}

absl::Status win32::StartWith(Create& create, NativeThread& thread,
                              const StartRequest& request) {
  // _beginthreadex takes 32 bits, and both flavours keep one contract.
  if (request.stack_size > UINT32_MAX - 2 * kGranule) {
    return absl::InvalidArgumentError("stack_size: too large to represent");
  }
  if (absl::Status status = WatchThreadExits(); !status.ok()) {
    return status;
  }
  thread.stack_size = (request.stack_size + kGranule - 1) / kGranule * kGranule;
#ifdef __SSE__
  // MinGW's fesetenv, which the core calls, leaves out the SSE unit.
  thread.backend_data = reinterpret_cast<void*>(uintptr_t{_mm_getcsr()});
#endif
  return create(thread, thread.stack_size + kGranule);
}

bool AwaitExit(NativeThread& thread, absl::Duration timeout) {
  const DWORD milliseconds =
      timeout == absl::InfiniteDuration()
          ? INFINITE
          : static_cast<DWORD>(absl::ToInt64Milliseconds(
                absl::Ceil(timeout, absl::Milliseconds(1))));
  return WaitForSingleObject(thread.handle, milliseconds) == WAIT_OBJECT_0;
}

void ReleaseThread(NativeThread& thread, bool /*exited*/) {
  CloseHandle(thread.handle);
}

}  // namespace weft::backend
