// The seam: all that weft asks of an operating system.
//
// A backend defines these functions, and the build links exactly one. It calls
// the OS and translates the answer; validation, ordering and ownership belong
// to the core. A failed status names the call and the OS's error, and the core
// adds the thread and the option. Any thread may call any function.

#ifndef WEFT_BACKENDS_BACKEND_H_
#define WEFT_BACKENDS_BACKEND_H_

#ifndef _WIN32
#include <sys/types.h>
#endif

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace weft::backend {

#ifdef _WIN32
using NativeHandle = void*;  // HANDLE
#else
using NativeHandle = pthread_t;
#endif

struct Traits {
  const char* name;
  size_t max_name_bytes;
  // True if a new thread should apply its own name, which then cannot fail.
  bool names_itself;
  // True if AwaitExit with no timeout is cheap enough to spin on.
  bool polls_cheaply;
  // True if a sleep of microseconds is not rounded up to a timer's tick.
  bool sleeps_briefly = false;
};
Traits GetTraits();

// One OS thread. The core implements the calls; the backend fills the fields.
class NativeThread {
 public:
  // The thread's work. May be left by the OS's exit call, or by an exception,
  // which must reach std::terminate with no frame unwound.
  virtual void Run() = 0;
  // Called on the thread, with cancellation off, as soon as Run is left by any
  // route, or as an adopted thread exits. May be called more than once.
  virtual void Finish() = 0;
  // Called once on the thread, as late as the OS allows. It calls
  // ForgetCurrentThread, and may destroy this object.
  virtual void Depart() = 0;

  NativeHandle handle = {};
  uint64_t os_id = 0;
  size_t stack_size = 0;  // Usable bytes.
  void* backend_data = nullptr;

 protected:
  ~NativeThread() = default;
};

// Lifetime --------------------------------------------------------------------

struct StartRequest {
  size_t stack_size;  // Usable bytes, at least.
  bool block_signals;
  // ApplyPriority follows; this is for systems that take it only at creation.
  std::optional<int> priority;
};

// The usable stack that the platform gives a thread by default.
size_t DefaultStackSize();

// Creates a thread that makes `thread` current and calls Run, Finish and
// Depart. Finish does not return before this has. On failure nothing is called
// and nothing is kept. On success the code of weft can no longer be unloaded.
absl::Status StartThread(NativeThread& thread, const StartRequest& request);

// Makes `thread` stand for the caller, which StartThread did not create.
absl::Status AdoptThread(NativeThread& thread);

// The caller's object, or null. Fast, and leaves the error codes alone.
#ifdef _WIN32
NativeThread* CurrentThread();
#else
// The backend defines and sets this.
extern constinit thread_local NativeThread* current_thread;
inline NativeThread* CurrentThread() { return current_thread; }
#endif
void ForgetCurrentThread();

// Whether the caller is `thread`, even after Depart.
bool IsCurrentThread(const NativeThread& thread);

// Returns true once a started thread has run its last instruction, after which
// it is not called again. May return false early. `timeout` is infinite or from
// zero to an hour. Calls for one thread never overlap, and cannot be cancelled.
bool AwaitExit(NativeThread& thread, absl::Duration timeout);

// Frees what StartThread or AdoptThread took, now or when the thread is gone,
// without blocking. Called once, during Depart or later. `exited` tells
// whether AwaitExit has returned true.
void ReleaseThread(NativeThread& thread, bool exited);

// Frees whatever is kept to speed up later starts.
void TrimCaches();

// Settings, for threads that have not yet returned from Finish ----------------

// `name` is valid UTF-8 of at most Traits::max_name_bytes.
absl::Status ApplyName(const NativeThread& thread, const std::string& name);

// Priorities are the OS's own numbers. `level` runs from -2 (lowest) to 2.
int PriorityForLevel(int level);
absl::Status ApplyPriority(const NativeThread& thread, int priority);
absl::StatusOr<int> ReadPriority(const NativeThread& thread);
// Whether `thread`, which has priority `from`, could come back from `to`.
bool CanUndoPriority(const NativeThread& thread, int from, int to);

// `cpus` is ascending and not empty. The OS may narrow it; the core reads back.
absl::Status ApplyAffinity(const NativeThread& thread,
                           const std::vector<int>& cpus);
absl::StatusOr<std::vector<int>> ReadAffinity(const NativeThread& thread);

absl::Duration ReadCpuTime(const NativeThread& thread);

// The calling thread and the process ------------------------------------------

// False if the caller has one CPU, so that spinning would only delay others.
bool MaySpin();

// Turns cancellation of the caller on or off and returns how it was.
bool SetCancellable(bool cancellable);

class NoCancellation {
 public:
  NoCancellation() = default;
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { SetCancellable(was_cancellable_); }

 private:
  const bool was_cancellable_ = SetCancellable(false);
};

// Carries on with a forced unwind from inside the `catch (...)` that met it.
// Returns if a plain `throw;` will do.
void ResumeForcedUnwind();

// The OS's error code for the caller, where that is separate from errno.
uint32_t GetLastOsError();
void SetLastOsError(uint32_t error);

// As pthread_atfork. Does nothing where there is no fork.
void AtFork(void (*prepare)(), void (*parent)(), void (*child)());

// Updates the fields of the thread that called fork, in the child.
void RenewAfterFork(NativeThread& thread);

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_BACKEND_H_
