// Views of threads: the caller's, any owned one's, and a list of all.

#ifndef WEFT_CORE_THREAD_REF_H_
#define WEFT_CORE_THREAD_REF_H_

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/options.h"
#include "weft/thread/thread_ptr.h"

namespace weft {

// A copyable view of a thread, which stays safe after the thread has ended and
// neither waits for it nor keeps its stack. Any thread may call its const
// members at any time.
class ThreadRef {
 public:
  enum class State {
    kRunning,
    kStopRequested,
    // weft's teardown is done. The runtime's thread_locals may yet be ending.
    kFinished,
  };

  // Refers to no thread. It has id 0, and acts as one that has finished.
  ThreadRef() = default;
  explicit ThreadRef(internal::ThreadPtr thread) : thread_(std::move(thread)) {}
  ThreadRef(const ThreadRef& other);
  ThreadRef& operator=(const ThreadRef& other);
  ThreadRef(ThreadRef&&) = default;
  ThreadRef& operator=(ThreadRef&&) = default;

  // Counts up from 1, and is never reused.
  uint64_t id() const;
  // What the OS's tools show. The OS reuses it after the thread has ended.
  uint64_t os_id() const;
  // The whole name given through weft, or empty.
  std::string name() const;
  State state() const;
  // Usable bytes: at least what was asked for.
  size_t stack_size() const;
  // These two are read from the OS. For a finished thread they give what was
  // last set or read, and failing that kNormal and no CPUs.
  Priority priority() const;
  std::vector<int> affinity() const;
  bool foreground() const;
  // So far, or in all once it has finished.
  absl::Duration cpu_time() const;
  // Where Spawn, ThreadPool::Create or RunLoop::Start was called. Empty for a
  // compat::thread, and for a thread that weft did not start.
  std::source_location spawned_at() const;

  // Stops the body's std::stop_token. Returns true for the first request.
  bool RequestStop() const;

  // As the options of the same names. Each either takes effect or changes
  // nothing, and gives kFailedPrecondition once the thread has finished.
  // On Linux, the main thread's name is also the process's.
  absl::Status SetName(std::string name) const;
  absl::Status SetPriority(Priority priority) const;
  absl::Status SetAffinity(std::vector<int> cpus) const;
  absl::Status SetForeground(bool foreground) const;

  friend bool operator==(const ThreadRef&, const ThreadRef&) = default;
  template <typename H>
  friend H AbslHashValue(H hash, const ThreadRef& ref) {
    return H::combine(std::move(hash), ref.id());
  }

 private:
  internal::ThreadPtr thread_;
};

// The calling thread, whoever started it.
ThreadRef CurrentThread();

// The unfinished threads that weft started or has been called on, oldest first.
std::vector<ThreadRef> ListThreads();

}  // namespace weft

#endif  // WEFT_CORE_THREAD_REF_H_
