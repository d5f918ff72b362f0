// A Get on a thread that the awaited work may need: a pool's worker, which runs
// that work as it becomes ready; a loop's thread, which must not wait for
// it; or any thread that the work could join.
//
// The helper visits each Dependent in the tree once, and leaves its address
// there. One that is later queued, or gets a new input, asks for another visit.

#ifndef WEFT_CORE_FUTURE_HELPER_H_
#define WEFT_CORE_FUTURE_HELPER_H_

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "weft/executor/task.h"
#include "weft/executor/worker.h"
#include "weft/future/dependent.h"
#include "weft/shared/list.h"

namespace weft::internal {

class Helper final : public Consumer,
                     public std::enable_shared_from_this<Helper> {
 public:
  // Returns OK once `root` is done, or at once on any other kind of thread.
  static absl::Status Await(Dependent& root);

  // Asks for a visit.
  void Add(Dependent& task);

 private:
  class Wait;

  FutureTask* OnReady(FutureTask& root) override;

  static bool CallerRunsTasks();
  absl::Status Run(Dependent& root);
  absl::Status Visit(Dependent& task);
  // Waits for a task to visit. Gives null once the root is done, or with a
  // failure.
  Pinned<Dependent> Next(Dependent& root, absl::Status& failure);
  Pinned<Dependent> Pop();  // Needs the lock.
  void Close(Dependent& root);

  Worker* const worker_ = Worker::Current();
  // If not, it visits only so as to look for a deadlock again.
  const bool is_needed_ = CallerRunsTasks();
  std::atomic<bool> has_news_ = false;  // Only a hint, to spin on.

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable changed_;
  bool is_root_done_ = false;
  bool is_closed_ = false;
  bool wants_news_ = false;
  List<Dependent, &Dependent::link_in_helper_> to_visit_;  // Each is pinned.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_HELPER_H_
