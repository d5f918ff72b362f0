// What the two Windows backends share: everything but the creation call.

#ifndef WEFT_BACKENDS_WIN32_FLAVOUR_H_
#define WEFT_BACKENDS_WIN32_FLAVOUR_H_

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <atomic>
#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "weft/backend.h"

namespace weft::backend::win32 {

// Creates a thread that calls ThreadMain(&thread), with `reserve` bytes of
// address space for its stack, and sets its handle and os_id.
using Create = absl::Status(NativeThread& thread, size_t reserve);

// StartThread, by way of a flavour's call.
absl::Status StartWith(Create& create, NativeThread& thread,
                       const StartRequest& request);

constexpr Traits TraitsNamed(const char* name) {
  // A description holds 32,767 UTF-16 units, and no byte makes more than one.
  return {.name = name,
          .max_name_bytes = 32766,
          .names_itself = false,
          .polls_cheaply = false,
          .kills_threads = true};
}

// Prepares for calls from exiting threads. Must succeed before ThreadMain runs.
absl::Status WatchThreadExits();

void ThreadMain(NativeThread* thread);

absl::Status ErrorToStatus(DWORD error, absl::string_view call);

// Null on older Windows. WatchThreadExits looks it up, because that takes the
// loader lock. Naming a thread holds that thread's lock, and an exiting thread
// may hold the loader lock while it waits for its own.
extern std::atomic<HRESULT(WINAPI*)(HANDLE, PCWSTR)> set_thread_description;

}  // namespace weft::backend::win32

#endif  // WEFT_BACKENDS_WIN32_FLAVOUR_H_
