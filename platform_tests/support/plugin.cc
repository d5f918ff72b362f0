// A shared library that holds its own copy of weft.

#include <cstdlib>

#include "weft/context.h"
#include "weft/main_scope.h"
#include "weft/run_loop.h"
#include "weft/thread.h"
#include "weft/thread_group.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

#ifdef _WIN32
#define WEFT_EXPORT extern "C" __declspec(dllexport)
#else
#define WEFT_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace {

struct Farewell {
  ~Farewell() { call(); }
  void (*call)() = [] {};
};

weft::ThreadLocal<Farewell> local;
constinit const weft::ContextLocal<int> key;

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

// These use an object that the host made.
WEFT_EXPORT int CallGet(weft::ThreadLocal<int>& theirs) {
  local.Get();
  return theirs.Get();
}
WEFT_EXPORT int CallGetInContext(const weft::ContextLocal<int>& theirs) {
  const auto bound = key.Bind(-1);
  return *theirs.Get();
}
WEFT_EXPORT int CallJoin(weft::Thread<int>& theirs) { return *theirs.Join(); }
WEFT_EXPORT bool CallSchedule(weft::ThreadPool& theirs) {
  return theirs.Schedule([] {}).ok();
}
WEFT_EXPORT bool CallPost(weft::RunLoop& theirs, void (*work)()) {
  return theirs.Post(work).ok();
}
WEFT_EXPORT bool CallFindsOwnKeyIn(const weft::ExecutionContext& theirs) {
  const auto bound = key.Bind(-1);
  return theirs.Run([] { return key.Get() != nullptr; });
}
WEFT_EXPORT void CallDrop(weft::ThreadRef& theirs) { theirs = {}; }

// Leaves a thread of each kind of static object inside `block`, with `last`
// queued behind the loop's. Returns how many threads that is.
WEFT_EXPORT int CallFromStatics(void (*block)(), void (*last)()) {
  static weft::RunLoop loop;
  static weft::MainScope scope;
  static weft::ThreadGroup group;
  static auto pool = weft::ThreadPool::Create({.threads = 2});
  static auto thread = weft::Spawn({.foreground = true}, block);
  static weft::RunLoop idle_loop;
  const bool ok = loop.Start().ok() && idle_loop.Start().ok() &&
                  loop.Post(block).ok() && loop.Post(last).ok() &&
                  group.Spawn(block).ok() && (*pool)->Schedule(block).ok() &&
                  thread.ok();
  return ok ? 4 : -1;
}

WEFT_EXPORT int JoinThreadStartedAtLoad() {
  return at_load.thread.ok() ? at_load.thread->Join().value_or(0) : 0;
}
