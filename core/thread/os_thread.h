// The OS's thread: creating it, waiting for its exit, and giving it back.

#ifndef WEFT_CORE_THREAD_OS_THREAD_H_
#define WEFT_CORE_THREAD_OS_THREAD_H_

#include <atomic>
#include <mutex>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/base/ref_count.h"
#include "weft/seam/threads.h"

namespace weft::internal {

// It is held by its owner, by the thread itself until it departs, and by a
// watcher if it has one. The last to let go has the backend release it.
class OsThread {
 public:
  explicit OsThread(backend::NativeThread& native) : native_(native) {}

  // On success both the caller and the new thread hold it. The new thread must
  // not let go before this has returned.
  absl::Status Start(const backend::StartRequest& request);
  // For the calling thread, which is then the only holder.
  absl::Status Adopt();
  void Release();

  bool IsCaller() const;
  // Whether a wait has seen its exit.
  bool has_exited() const { return has_exited_; }

  // Returns true once the thread has run its last instruction. Only for the
  // owner, and not on the thread itself.
  bool WaitFor(absl::Duration timeout);

  // Lets someone other than the owner call HasExited. Call it before the
  // thread departs. It keeps the handle valid until the exit has been seen.
  // Returns false for an adopted thread, which only its creator can wait for.
  bool Watch();
  // Never blocks, and may give false while the owner is waiting.
  bool HasExited();

  // In the child of a fork. Unless `is_caller`, there is no such thread there.
  void RecoverFromFork(bool is_caller);

 private:
  bool AwaitExit(absl::Duration timeout);

  backend::NativeThread& native_;
  RefCount holders_{1};
  bool is_adopted_ = false;
  bool is_inherited_ = false;
  std::atomic<bool> is_watched_ = false;
  std::atomic<bool> has_exited_ = false;
  std::mutex exit_mutex_;  // Only one thread at a time may ask the OS.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_OS_THREAD_H_
