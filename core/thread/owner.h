// What only the owner of a thread may do. A Thread, a compat::thread and a
// ThreadGroup each own theirs through this.

#ifndef WEFT_CORE_THREAD_OWNER_H_
#define WEFT_CORE_THREAD_OWNER_H_

#include <source_location>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/options.h"
#include "weft/seam/native_handle.h"
#include "weft/thread/body.h"
#include "weft/thread/in_cycle.h"
#include "weft/thread/thread_ptr.h"

namespace weft::internal {

// After a successful Start, call one of Join, Detach and Dispose, once.
class Owner {
 public:
  Owner() = default;
  explicit Owner(ThreadPtr thread) : thread_(std::move(thread)) {}

  bool has_thread() const { return thread_ != nullptr; }

  // Takes what it needs from `options`. Without a thread, it says that there
  // was no memory for one.
  absl::Status Start(Options& options, std::source_location where) const;

  // Fails without a thread, on the thread itself, and after a fork.
  absl::Status CheckJoinable(const char* call) const;
  // Checks that, and waits for the exit. It also fails to break a deadlock.
  absl::Status PrepareToJoin(const char* call) const;

  // The rest need a thread.

  // Waits for the exit, which may also need a resource of the WaitGraph's. A
  // failure is a deadlock, and changes nothing.
  absl::Status AwaitExit(const char* call, InCycle in_cycle,
                         const void* also_needs = nullptr) const;
  // Waits for it whatever happens. The caller then takes the result from the
  // body.
  void Join() const;
  // Gives up the result and the OS thread.
  void Detach() const;
  // Requests a stop, waits if that is possible, and detaches.
  void Dispose() const;

  // Return true once Join will not block.
  bool WaitFor(absl::Duration timeout) const;
  bool WaitUntil(absl::Time deadline) const;

  bool RequestStop() const;
  NativeHandle native_handle() const;
  ThreadPtr Share() const;
  Body& body() const;
  ThreadState& thread() const;

 private:
  ThreadPtr thread_;
};

// kFailedPrecondition, for a call on an empty Thread and for a second Start.
absl::Status NotJoinableError(const char* call);
absl::Status SecondStartError();

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_OWNER_H_
