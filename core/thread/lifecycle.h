// From a thread's start to its finish, in order.
//
// The creator holds the thread's lock from before the OS thread exists until it
// is set up. The thread takes that lock before it finishes, and before its body
// if an option may yet fail. So the creator waits for the thread only if there
// is an on_start, or if the start fails.

#ifndef WEFT_CORE_THREAD_LIFECYCLE_H_
#define WEFT_CORE_THREAD_LIFECYCLE_H_

#include <atomic>
#include <cfenv>
#include <functional>
#include <source_location>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/options.h"

namespace weft::internal {

class Body;
class ThreadState;
struct Holding;

class Lifecycle {
 public:
  explicit Lifecycle(ThreadState& thread) : thread_(thread) {}

  // On the creator. Takes what it needs from `options`.
  absl::Status Start(Options& options, std::source_location where);
  // In place of Start, on a thread that exists already.
  absl::Status Adopt();

  // On the thread, as backend::NativeThread describes.
  void Run();
  void Finish();

  // On the thread. Adds what its owner or its group could be waiting for.
  void ListHoldings(std::vector<Holding>& holdings) const;

  bool is_running() const { return phase_ == Phase::kRunning; }
  bool has_finished() const { return phase_ == Phase::kFinished; }
  // For the thread itself, once it has finished.
  bool is_refused() const { return is_refused_; }
  // A thread can outrun its creator. After this, its handle, OS id and stack
  // size are set.
  void AwaitSetUp();
  // In the child of a fork, for a thread that was left behind.
  void MarkFinished() { phase_ = Phase::kFinished; }

 private:
  struct Handshake;

  // What other threads see.
  enum class Phase { kStarting, kRunning, kFinished };

  // How far the thread itself has come, and what Finish does next from there.
  enum class Step {
    kAwaitingOptions,  // Nothing: the creator cleans up.
    kBeforeBody,       // Answers the creator, and destroys the callable.
    kInBody,           // Destroys the callable.
    kAfterBody,        // Lets go of the result.
    kBeforeOnExit,     // Calls on_exit.
    kLeaving,          // Has the observers clean up.
  };

  Body& body() const;
  absl::Status CreateOsThread(Options& options);
  void EndFailedStart(absl::Duration patience);
  void Answer(absl::Status status);

  ThreadState& thread_;
  std::atomic<Phase> phase_ = Phase::kStarting;
  // An option failed after the OS thread was created. Under the thread's lock.
  bool is_refused_ = false;

  // Set before the thread exists, and then used by it alone.
  bool awaits_options_ = false;
  bool names_itself_ = false;
  bool catches_ = false;
  Step step_ = Step::kAwaitingOptions;
  std::fenv_t float_environment_;
  Handshake* handshake_ = nullptr;
  std::function<void()> on_exit_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_LIFECYCLE_H_
