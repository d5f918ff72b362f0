// Which task a worker runs next.
//
// Tasks from outside start in the order that they came. A task's own go to its
// worker's queue, which runs the newest first while they are warm, and from
// which idle workers take the oldest.

#ifndef WEFT_CORE_POOL_SCHEDULER_H_
#define WEFT_CORE_POOL_SCHEDULER_H_

#include <atomic>
#include <cstddef>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/internal/fork_witness.h"
#include "weft/pool/idle_workers.h"
#include "weft/pool/own_queue.h"
#include "weft/pool/queue_limit.h"
#include "weft/pool/shared_queue.h"
#include "weft/pool/task.h"

namespace weft::internal {

// One worker's place in the scheduler.
struct Seat {
  OwnQueue own;
  SpentContexts spent;
  size_t index = 0;
  unsigned turns = 0;
  size_t last_batch = 0;
  bool is_new = true;  // Its worker counts as searching, and may take nothing.
};

class Scheduler final : public ForkWitness, private IdleWorkers::Work {
 public:
  Scheduler(int workers, size_t max_queued);
  ~Scheduler();

  Seat& seat(int index) { return seats_[index]; }
  IdleWorkers& idle() { return idle_; }
  std::stop_token stop_token() const { return stop_source_.get_token(); }

  size_t queued() const;

  // Takes over `task` on success. `seat` is the caller's, or null if it is not
  // one of these workers.
  absl::Status Add(Task& task, Seat* seat, absl::Time deadline);

  // Waits for a task. Returns null once the pool has closed.
  Task* Next(Seat& seat);
  // The same, but returns null if there is none now.
  Task* TryNext(Seat& seat);
  // Makes a task from Next or TryNext the caller's to run. Returns false, and
  // lets go of it, if it has been snatched.
  bool Claim(Task& task);

  // Claims `task` out of turn, if nobody has. The caller then has a hold on it.
  bool Snatch(FutureTask& task, Seat& seat);

  void RequestStop();

 private:
  bool HasWork() const override;
  bool Seal() override { return shared_.CloseIfEmpty(); }

  absl::Status AddFromOutside(Task& task, absl::Time deadline);
  void FreeRoom() {
    if (limit_) limit_->Release();
  }
  void DropHusk(Task& husk);

  std::vector<Seat> seats_;
  std::stop_source stop_source_;
  std::optional<QueueLimit> limit_;
  SharedQueue shared_;
  IdleWorkers idle_;
  // Snatched tasks that are still in some queue.
  alignas(64) std::atomic<ptrdiff_t> husks_ = 0;
  // Producers that are still waking a worker. Their task may have run already,
  // and told someone that the pool can go.
  alignas(64) std::atomic<int> wakers_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_POOL_SCHEDULER_H_
