// A shared library that holds its own copy of weft.

#include <cstdlib>

#include "weft/thread.h"
#include "weft/thread_local.h"

#ifdef _WIN32
#define WEFT_EXPORT extern "C" __declspec(dllexport)
#else
#define WEFT_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace {

struct Farewell {
  ~Farewell() { call(); }
  void (*call)() = nullptr;
};

weft::ThreadLocal<Farewell> local;

// Made while the loader holds its lock, if the host asks for that.
struct AtLoad {
  AtLoad() {
    if (std::getenv("WEFT_START_AT_LOAD") == nullptr) return;
    thread =
        weft::Spawn({.name = "at-load", .priority = weft::Priority::kNormal},
                    [] { return 7; });
  }
  absl::StatusOr<weft::Thread<int>> thread;
} at_load;

}  // namespace

// Has `call` called from the library's code when the calling thread exits.
WEFT_EXPORT void CallAtThreadExit(void (*call)()) { local.Get().call = call; }

// Calls both from the library's code, on a detached thread.
WEFT_EXPORT bool CallOnNewThread(void (*first)(), void (*second)()) {
  return weft::SpawnDetached([=] {
           first();
           second();
         })
      .ok();
}

WEFT_EXPORT int JoinThreadStartedAtLoad() {
  return at_load.thread.ok() ? at_load.thread->Join().value_or(0) : 0;
}
