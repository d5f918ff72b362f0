// Required: starting threads, knowing which one is running, and waiting for
// them to end.

#ifndef WEFT_BACKENDS_SEAM_THREADS_H_
#define WEFT_BACKENDS_SEAM_THREADS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/seam/native_handle.h"
#include "weft/seam/recovery.h"

namespace weft::backend {

using ::weft::NativeHandle;

struct Traits {
  const char* name;
  size_t max_name_bytes;
  // True if a new thread should apply its own name, which then cannot fail.
  bool names_itself;
  // True if AwaitExit with a zero timeout is cheap enough to spin on.
  bool polls_cheaply;
  // True if a sleep of microseconds is not rounded up to a timer's tick.
  bool sleeps_briefly = false;
  // True if a thread can be killed, so that it exits without departing.
  bool kills_threads = false;
};
Traits GetTraits();

// One OS thread. The core implements the calls; the backend fills the fields.
//
// A thread *finishes* when weft's teardown is done, *departs* with its last
// call to weft, and *exits* with its last instruction.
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
  // Where they begin. The core sets it, but AdoptThread must if it knows.
  uintptr_t stack_top = 0;
  void* backend_data = nullptr;
  // AdoptThread sets this if the caller has departed once already.
  bool is_exiting = false;

 protected:
  ~NativeThread() = default;
};

struct StartRequest {
  size_t stack_size;  // Usable bytes, at least.
  bool block_signals;
  // For systems that take a priority only at creation. The core also calls
  // ApplyPriority afterwards.
  std::optional<int> priority;
};

// The usable stack that the platform gives a thread by default.
size_t DefaultStackSize();

// Creates a thread that makes `thread` current and calls Run, Finish and
// Depart. The core keeps Finish from returning until this call has returned. On
// failure nothing is called and nothing is kept. On success, the shared library
// that holds weft must stay loaded from then on.
absl::Status StartThread(NativeThread& thread, const StartRequest& request);

// Makes `thread` stand for the caller, which StartThread did not create.
absl::Status AdoptThread(NativeThread& thread);

// The caller's object, or null. Fast, and leaves the error codes alone.
#ifdef _WIN32
NativeThread* CurrentThread();
#else
// The backend defines and sets this.
extern constinit thread_local NativeThread* current_thread;
inline NativeThread* CurrentThread() {
  NativeThread* const thread = current_thread;
  return ABSL_PREDICT_TRUE(thread != nullptr) ? thread : RecoverCurrentThread();
}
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

// False if the caller has one CPU, so that spinning would only delay others.
bool MaySpin();

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_THREADS_H_
