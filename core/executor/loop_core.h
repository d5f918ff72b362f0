// A RunLoop's queue, and which thread runs it.

#ifndef WEFT_CORE_EXECUTOR_LOOP_CORE_H_
#define WEFT_CORE_EXECUTOR_LOOP_CORE_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <source_location>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "weft/base/copy_mark.h"
#include "weft/executor/executor.h"
#include "weft/executor/task.h"
#include "weft/executor/task_runner.h"
#include "weft/shared/list.h"

namespace weft {
class SynchronizationContext;
}  // namespace weft

namespace weft::internal {

// Whoever is using it shares it with the RunLoop, since work may destroy that.
class LoopCore final : public Executor {
 public:
  explicit LoopCore(SynchronizationContext& loop);

  // Whether the caller has claimed any loop.
  static bool CallerHasLoops();
  bool BelongsToCaller() const;

  bool NeedsCaller(bool is_queued) const override {
    return BelongsToCaller() && (is_queued || !shared_queue().is_closed());
  }
  absl::Status AddReady(Task& task) override;
  bool Remove(FutureTask& task) override;

  // Takes over `task`, which is null if there was no memory.
  absl::Status Post(Task* task);
  // Returns OK once nothing will touch `work` again, whether or not it has run.
  absl::Status Send(absl::FunctionRef<void()> work, std::source_location where);
  void Stop();

  // Makes the caller the loop's thread, and counts a Run that must follow.
  absl::Status Claim();
  // For the destructor. Waits until no other thread is running the loop, and
  // then claims it. Returns false if that can never be.
  bool TakeOver();
  absl::Status Run(bool waits);

  // On a thread that has claimed the loop: as its body ends, and as it
  // finishes.
  void OnBodyEnd();
  void OnThreadEnd();
  // On such a thread, as it begins a long wait.
  void ListHoldings(std::vector<Holding>& holdings) const;

 private:
  struct Sender {
    FutureTask& task;
    Link<Sender> link = {};
  };

  std::optional<ExecutorFacts> Describe() const override;
  bool HasOtherWork() const override {
    const SharedQueue& queue = shared_queue();
    return queue.is_closed() && queue.head() == queue.tail();
  }
  absl::Status Add(Task& task);
  void CheckCopy() const;
  bool AddToCallersLoops();
  void RefuseSends();  // Needs the lock.
  const ContextNode* RunTask(Task& task);

  SynchronizationContext* const loop_;
  const CopyMark copy_;
  std::atomic<uint64_t> owner_ = 0;  // A thread's id. Written under the lock.
  std::atomic<bool> has_ended_ = false;  // That thread has finished.

  alignas(64) TaskRunner runner_;  // Only the loop's thread uses it.
  Published<uint64_t> begun_;
  Published<uint64_t> done_;

  alignas(64) std::mutex mutex_;  // Guards all that follows.
  std::condition_variable run_ended_;
  int runs_ = 0;
  bool refuses_sends_ = false;
  List<Sender, &Sender::link> senders_;  // Not kept up once sends are refused.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_LOOP_CORE_H_
