// The console's Ctrl-C, Ctrl-Break and close. Windows calls the handler on a
// new thread.

#include <atomic>

#include "absl/status/status.h"
#include "weft/backend.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend {
namespace {

// Never closed, since a handler may be about to set it.
constinit std::atomic<HANDLE> wake_up = nullptr;
constinit std::atomic<bool> has_caught = false;
constinit std::atomic<bool> is_wait_over = false;

BOOL WINAPI HandleConsoleEvent(DWORD event) {
  // A service gets this one whenever any user logs off.
  if (event == CTRL_LOGOFF_EVENT || has_caught.exchange(true)) return FALSE;
  SetEvent(wake_up);
  // After the other events, the process ends as soon as we return. It has until
  // the system's own time limit to end by itself.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

absl::Status CatchInterrupts() {
  if (wake_up == nullptr) {
    wake_up = CreateEventW(nullptr, FALSE, FALSE, nullptr);
    if (wake_up == nullptr) {
      return win32::ErrorToStatus(GetLastError(), "CreateEventW");
    }
  }
  has_caught = false;
  is_wait_over = false;
  if (SetConsoleCtrlHandler(HandleConsoleEvent, TRUE) == 0) {
    return win32::ErrorToStatus(GetLastError(), "SetConsoleCtrlHandler");
  }
  return absl::OkStatus();
}

bool AwaitInterrupt() {
  while (!has_caught && !is_wait_over) WaitForSingleObject(wake_up, INFINITE);
  return has_caught;
}

void EndInterruptWait() {
  is_wait_over = true;
  SetEvent(wake_up);
}

void ReleaseInterrupts() { SetConsoleCtrlHandler(HandleConsoleEvent, FALSE); }

}  // namespace weft::backend
