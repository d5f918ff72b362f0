// A loop that runs work, in order, on one thread.
//
//   weft::RunLoop loop;
//   auto worker = weft::Spawn([&loop] {
//     loop.Post([result = Compute()] { Show(result); }).IgnoreError();
//     loop.Stop();
//   });
//   loop.Run().IgnoreError();

#ifndef WEFT_CORE_RUN_LOOP_H_
#define WEFT_CORE_RUN_LOOP_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <concepts>
#include <functional>
#include <memory>
#include <new>
#include <source_location>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "weft/binding/call.h"
#include "weft/binding/exceptions.h"
#include "weft/executor/block_cache.h"
#include "weft/synchronization_context.h"  // IWYU pragma: export
#include "weft/thread.h"                   // IWYU pragma: export

namespace weft {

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
    if (box.get() == nullptr) internal::ThrowBadAlloc();
    return Post(
        [box = std::move(box)] { std::invoke(std::move(box.get()->work)); });
  }

  // Runs work until Stop has been called and none is left. An exception from
  // posted work leaves by this call, and the rest stays queued. Gives
  // kFailedPrecondition if the loop belongs to another thread.
  absl::Status Run();
  // As Run, but returns as soon as no work is left.
  absl::Status RunUntilIdle();
  // Calls Run on a thread of the loop's own, which has an empty context.
  absl::Status Start(Options options = {}, std::source_location where =
                                               std::source_location::current());

  // Refuses new work. What was accepted still runs.
  void Stop();

 private:
  class Core;

  bool RunsOnCaller() const override;
  absl::Status PostForSend(absl::AnyInvocable<void() &&> work,
                           internal::Event& is_over) override;
  absl::Status Drive(bool waits);

  std::shared_ptr<Core> core_;  // Shared, since work may destroy the loop.
  Thread<> thread_;
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_RUN_LOOP_H_
