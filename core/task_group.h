// A pool's tasks that succeed or fail together.
//
//   weft::TaskGroup group(pool, {.timeout = absl::Seconds(5)});
//   for (const Shard& shard : shards) {
//     absl::Status queued = group.Schedule(Load, std::cref(shard));
//     if (!queued.ok()) return queued;
//   }
//   return group.Join();

#ifndef WEFT_CORE_TASK_GROUP_H_
#define WEFT_CORE_TASK_GROUP_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/group_options.h"  // IWYU pragma: export
#include "weft/task_group/group_task.h"
#include "weft/thread_pool.h"  // IWYU pragma: export

namespace weft {

// The first task to fail or throw stops the rest, and is what Join reports.
// Later failures are logged, kCancelled aside. A stop drops the tasks that have
// not started, and Join then gives kCancelled. Tasks that have ended do not
// pile up.
//
// Unless its options say otherwise, the group stops when the work that made it
// does. Any thread may call any member function, and tasks may Schedule more.
class TaskGroup {
 private:
  struct Launch {
    template <typename F, typename... Args>
    absl::Status operator()(const internal::Deadline& deadline,
                            std::source_location where, F&& f,
                            Args&&... args) const {
      using R = internal::ResultOf<F, Args...>;
      static_assert(std::is_same_v<JoinResult<R>, absl::Status>,
                    "weft: a group keeps no values, so its members must return "
                    "void or absl::Status");
      return group->Add(
          internal::NewCall<internal::WithResult<internal::GroupTask, R>>(
              std::forward<F>(f), std::forward<Args>(args)...),
          deadline, where);
    }
    TaskGroup* group;
  };

 public:
  // `pool` must outlive every call of Schedule.
  explicit TaskGroup(ThreadPool& pool);
  TaskGroup(ThreadPool& pool, const GroupOptions& options);
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  // Requests a stop and waits, so tasks may refer to anything declared before
  // the group. In one of its tasks, it waits for the others. It logs a failure
  // that nobody collected, and also if it is the first cause of dropping tasks.
  ~TaskGroup();

  // absl::Status Schedule([deadline or timeout,] F&& f, Args&&... args);
  //
  // As ThreadPool::Schedule, for an `f` that returns void or absl::Status. The
  // pool's refusal is returned here and does not stop the group. A stopped
  // group gives OK and drops the task, even if it was waiting for room.
  const internal::Spawner<Launch, internal::Deadline> Schedule{Launch{this}};

  // Stops the token of every task that is running, and drops the others.
  void RequestStop();

  // Whether a failure, a request or an option has stopped the group. A loop
  // that adds tasks for as long as it has input should end then.
  bool stop_requested() const;

  // Returns true once Join will not block, and false if time runs out first. It
  // runs tasks only if the timeout is infinite.
  bool WaitFor(absl::Duration timeout);

  // Waits for every task, and returns or rethrows the first failure. The group
  // is then as new. On one of the pool's workers it runs the group's tasks, and
  // no others. In one of those, or after a fork, it gives kFailedPrecondition.
  absl::Status Join();

 private:
  // Takes over `task`, which is null if there was no memory.
  absl::Status Add(internal::GroupTask* task,
                   const internal::Deadline& deadline,
                   std::source_location where);

  ThreadPool& pool_;
  std::unique_ptr<internal::TaskMembers> core_;
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_TASK_GROUP_H_
