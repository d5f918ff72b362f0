// Starting, configuring and owning OS threads.
//
//   absl::StatusOr<weft::Thread<int>> worker =
//       weft::Spawn({.name = "indexer"}, CountWords, std::move(text));
//   if (!worker.ok()) return worker.status();
//   absl::StatusOr<int> words = worker->Join();
//
// The callable and its arguments are decay-copied by the caller and invoked
// once, as rvalues, through std::invoke. If the callable accepts a leading
// std::stop_token, it gets the thread's; for a member function it comes after
// the object. The thread starts with its creator's floating-point environment.
//
// On the new thread, in order: options, context, start hooks, on_start, the
// body, destruction of the callable and arguments, on_exit, exit hooks,
// ThreadLocal values, release of the context, the runtime's thread_locals.
// weft's own steps also run if the thread leaves by the OS's exit call.

#ifndef WEFT_CORE_THREAD_H_
#define WEFT_CORE_THREAD_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <atomic>
#include <source_location>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "weft/binding/result.h"
#include "weft/binding/signature.h"
#include "weft/options.h"  // IWYU pragma: export
#include "weft/seam/native_handle.h"
#include "weft/thread/body.h"
#include "weft/thread/owner.h"
#include "weft/thread/spawner.h"
#include "weft/thread_ref.h"  // IWYU pragma: export

namespace weft {
namespace internal {
struct LaunchJoinable;
}  // namespace internal

// Owns a thread whose body returns `R`. Move-only.
//
//                    Joinable                     Empty
//   Join()           waits, collects; now empty   kFailedPrecondition
//   Detach()         lets it run on; now empty    kFailedPrecondition
//   WaitFor/Until()  waits; stays joinable        true
//   destruction,     requests a stop and joins;   nothing
//   assignment       on the thread itself, detaches
//
// A result that is not collected is not lost: a failed status is logged,
// kCancelled aside, and a forwarded exception terminates the process.
//
// Calls on one Thread need external synchronization; share a ref() instead.
// None of them is a cancellation point.
template <typename R = void>
class Thread {
 public:
  Thread() = default;
  Thread(Thread&&) noexcept = default;
  Thread& operator=(Thread&& other) noexcept {
    Thread incoming(std::move(other));
    std::swap(owner_, incoming.owner_);
    return *this;
  }
  ~Thread() {
    if (joinable()) owner_.Dispose();
  }

  bool joinable() const { return owner_.has_thread(); }

  // Waits until the thread has run its last instruction; its writes are then
  // visible. Returns the body's result, or kAborted if it did not return, and
  // rethrows what it threw under OnException::kRethrowInJoin. On the thread
  // itself, in the child of a fork, or to break a deadlock, it gives
  // kFailedPrecondition and changes nothing.
  JoinResult<R> Join() {
    if (absl::Status status = owner_.PrepareToJoin("Join"); !status.ok()) {
      return status;
    }
    const internal::Owner owner = std::move(owner_);
    owner.Join();
    return static_cast<Body&>(owner.body()).Take();
  }

  // Return true once Join() will not block, and false if time runs out first.
  // Any duration or time is valid.
  bool WaitFor(absl::Duration timeout) {
    return !joinable() || owner_.WaitFor(timeout);
  }
  bool WaitUntil(absl::Time deadline) {
    return !joinable() || owner_.WaitUntil(deadline);
  }

  // Lets the thread run on and clean up after itself. Never blocks.
  absl::Status Detach() {
    if (!joinable()) return internal::NotJoinableError("Detach");
    std::exchange(owner_, {}).Detach();
    return absl::OkStatus();
  }

  // Stops the body's std::stop_token. Returns true for the first request.
  bool RequestStop() { return joinable() && owner_.RequestStop(); }

  // The pthread_t or HANDLE, valid until a wait has seen the thread end or, for
  // a foreground thread, until it ends. Do not join, detach or close it.
  NativeHandle native_handle() const {
    return joinable() ? owner_.native_handle() : NativeHandle();
  }

  // Take it while the thread is joinable; it stays valid afterwards.
  ThreadRef ref() const {
    return joinable() ? ThreadRef(owner_.Share()) : ThreadRef();
  }

 private:
  friend struct internal::LaunchJoinable;

  using Body = internal::WithValue<internal::Body, R>;

  explicit Thread(internal::Owner owner) : owner_(std::move(owner)) {}

  internal::Owner owner_;
};

namespace internal {

struct LaunchJoinable {
  template <typename F, typename... Args, typename R = ResultOf<F, Args...>>
  absl::StatusOr<Thread<R>> operator()(Options& options,
                                       std::source_location where, F&& f,
                                       Args&&... args) const {
    Owner owner(internal::NewThread<typename Thread<R>::Body>(
        std::forward<F>(f), std::forward<Args>(args)...));
    if (absl::Status status = owner.Start(options, where); !status.ok()) {
      return status;
    }
    return Thread<R>(std::move(owner));
  }
};

struct LaunchDetached {
  template <typename F, typename... Args>
  absl::Status operator()(Options& options, std::source_location where, F&& f,
                          Args&&... args) const {
    static_assert(std::is_void_v<ResultOf<F, Args...>>,
                  "weft: nobody collects a detached thread's result, so it "
                  "must return void");
    auto thread = LaunchJoinable()(options, where, std::forward<F>(f),
                                   std::forward<Args>(args)...);
    return thread.ok() ? thread->Detach() : thread.status();
  }
};

}  // namespace internal

// absl::StatusOr<Thread<R>> Spawn([Options options,] F&& f, Args&&... args);
//
// Starts a thread that runs `f(args...)`, which returns `R`. If the start
// fails, the body has not run and the copies have been destroyed:
//
//   kInvalidArgument     A null or empty `f`, or a bad name, CPU or stack size.
//   kResourceExhausted   No room for another thread or its stack.
//   kPermissionDenied    The OS refused the priority.
//   kUnimplemented       The platform has no such feature.
//   kFailedPrecondition  `foreground` with no MainScope alive.
constexpr internal::Spawner<internal::LaunchJoinable> Spawn;

// absl::Status SpawnDetached([Options options,] F&& f, Args&&... args);
//
// As Spawn, for a thread that nobody joins. `f` must return void.
constexpr internal::Spawner<internal::LaunchDetached> SpawnDetached;

// A thread in two steps: first the callable and options, later the arguments.
//
//   weft::UnstartedThread job(Compress);
//   job.options().name = "compressor";
//   auto thread = job.Start(path);
template <typename F>
class UnstartedThread {
 public:
  explicit UnstartedThread(
      F f, std::source_location where = std::source_location::current())
      : UnstartedThread({}, std::move(f), where) {}
  UnstartedThread(Options options, F f,
                  std::source_location where = std::source_location::current())
      : options_(std::move(options)), f_(std::move(f)), where_(where) {}
  UnstartedThread(UnstartedThread&& other) noexcept(
      std::is_nothrow_move_constructible_v<F>)
      : options_(std::move(other.options_)),
        f_(std::move(other.f_)),
        where_(other.where_),
        is_spent_(other.is_spent_.exchange(true)) {}

  Options& options() { return options_; }

  // As Spawn. It works once, whether or not the thread starts: of racing calls
  // one wins, and the others give kFailedPrecondition.
  template <typename... Args>
  absl::StatusOr<Thread<internal::ResultOf<F, Args...>>> Start(Args&&... args) {
    if (is_spent_.exchange(true)) return internal::SecondStartError();
    Options options = options_;
    return internal::LaunchJoinable()(options, where_, std::move(f_),
                                      std::forward<Args>(args)...);
  }

 private:
  Options options_;
  F f_;
  std::source_location where_;
  std::atomic<bool> is_spent_ = false;
};

// How many CPUs the caller can really use: those of its affinity, or fewer
// under a cgroup's or a Windows job's quota, which is rounded up. At least 1.
int AvailableCpus();

// "posix", "win32-crt" or "win32-raw".
absl::string_view BackendName();

// Returns to the OS the stacks that are kept for later threads. There is no
// need to call it: they hold at most 32 MiB of resident memory.
void TrimStackCache();

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_THREAD_H_
