// A Windows backend against the call that it makes, with the same stack.

#define NOMINMAX 1
#include <windows.h>
// The others need that one first.
#include <process.h>

#include "absl/strings/str_cat.h"
#include "tools/benchmarks/race.h"
#include "tools/benchmarks/threads.h"
#include "weft/thread.h"

namespace weft::race {
namespace {

constexpr unsigned kStack = 8 << 20;
constexpr unsigned kFlags = STACK_SIZE_PARAM_IS_A_RESERVATION;

struct BareThread {
  void join() const {
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
  }
  HANDLE handle;
};

BareThread StartCrt() {
  return {reinterpret_cast<HANDLE>(_beginthreadex(
      nullptr, kStack, [](void*) { return 0U; }, nullptr, kFlags, nullptr))};
}

BareThread StartRaw() {
  return {CreateThread(
      nullptr, kStack, [](void*) { return DWORD{0}; }, nullptr, kFlags,
      nullptr)};
}

const Entries entries([] {
  const bool is_crt = BackendName() == "win32-crt";
  for (const int width : {1, 8, 64}) {
    const Row row = {"Start and join", absl::StrCat(width, " at a time"),
                     width};
    EnterStarts(row, "weft", [] { return Must(Spawn([] {})); });
    EnterStarts(row, is_crt ? "_beginthreadex" : "CreateThread",
                is_crt ? StartCrt : StartRaw);
  }
});

}  // namespace
}  // namespace weft::race
