// Where work must run, and a loop that runs it on one thread.
//
//   weft::RunLoop loop;
//   auto worker = weft::Spawn([&loop] {
//     loop.Post([result = Compute()] { Show(result); }).IgnoreError();
//     loop.Stop();
//   });
//   loop.Run().IgnoreError();

#ifndef WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_
#define WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_

#include "weft/internal/standard.h"
#ifdef WEFT_HAS_CXX20

#include <concepts>
#include <memory>
#include <new>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "weft/internal/binding.h"
#include "weft/internal/block_cache.h"
#include "weft/internal/exceptions.h"
#include "weft/thread.h"  // IWYU pragma: export

namespace weft {

// A place to run work, such as a UI thread. Derive from it to describe yours.
// The current one belongs to the thread, and does not flow.
class SynchronizationContext {
 public:
  virtual ~SynchronizationContext() = default;

  // The caller's, or null.
  static SynchronizationContext* Current();
  // Sets the caller's, which it does not own, and returns the one before.
  static SynchronizationContext* SetCurrent(SynchronizationContext* context);

  // Has `work` run there later, or says why it never will.
  virtual absl::Status Post(absl::AnyInvocable<void() &&> work) = 0;

  // Runs `work` there and waits for it; from there, it runs at once. Rethrows
  // what it throws. Gives Post's failure, or kAborted if it was thrown away.
  absl::Status Send(absl::FunctionRef<void()> work);

 protected:
  virtual bool RunsOnCaller() const { return Current() == this; }

 private:
  // Posts `work`, and waits until nothing will touch it again.
  virtual absl::Status PostForSend(absl::AnyInvocable<void() &&> work,
                                   const absl::Notification& is_over);
};

// Runs posted work on one thread, in order, each in its poster's context. The
// thread is the first to call Run or RunUntilIdle, or the one that Start makes;
// until there is one, Send waits. Once it has ended, a Send that still waits
// gives kAborted, and what was posted runs in the destructor. Any thread may
// call Post, Send and Stop.
class RunLoop final : public SynchronizationContext {
 public:
  RunLoop();
  RunLoop(const RunLoop&) = delete;
  RunLoop& operator=(const RunLoop&) = delete;

  // Stops the loop, and waits for a Run in progress on another thread. Accepted
  // work that no thread is there to run is run here.
  ~RunLoop() override;

  // Gives kFailedPrecondition after Stop or once the loop's thread has ended,
  // and kInvalidArgument for empty work.
  absl::Status Post(absl::AnyInvocable<void() &&> work) override;

  // The same, but quicker for work that an AnyInvocable would put on the heap.
  template <std::invocable F>
    requires(sizeof(F) > 2 * sizeof(void*))
  absl::Status Post(F work) {
    struct Box : internal::InBlockCache {
      F work;
    };
    if (internal::IsEmpty(work)) return Post(nullptr);
    std::unique_ptr<Box> box(new (std::nothrow) Box{{}, std::move(work)});
    if (box == nullptr) internal::ThrowBadAlloc();
    return Post([box = std::move(box)] { std::move(box->work)(); });
  }

  // Runs work until Stop has been called and none is left. An exception from
  // posted work leaves by this call, and the rest stays queued. Gives
  // kFailedPrecondition if the loop belongs to another thread.
  absl::Status Run();
  // As Run, but returns as soon as no work is left.
  absl::Status RunUntilIdle();
  // Calls Run on a thread of the loop's own, which has an empty context.
  absl::Status Start(Options options = {});

  // Refuses new work. What was accepted still runs.
  void Stop();

 private:
  class Core;

  bool RunsOnCaller() const override;
  absl::Status PostForSend(absl::AnyInvocable<void() &&> work,
                           const absl::Notification& is_over) override;
  absl::Status Drive(bool waits);

  std::shared_ptr<Core> core_;  // Shared, since work may destroy the loop.
  Thread<> thread_;
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_SYNCHRONIZATION_CONTEXT_H_
