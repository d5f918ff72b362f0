// Threads that succeed or fail together.
//
//   weft::ThreadGroup group;
//   for (const Shard& shard : shards) {
//     absl::Status started = group.Spawn(Load, shard);
//     if (!started.ok()) return started;
//   }
//   return group.Join();

#ifndef WEFT_CORE_THREAD_GROUP_H_
#define WEFT_CORE_THREAD_GROUP_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/group/group_member.h"
#include "weft/group_options.h"  // IWYU pragma: export
#include "weft/thread.h"         // IWYU pragma: export

namespace weft {

// The first member to fail stops the rest, and is what Join reports. A member
// fails by returning a failed status, by ending without returning, or by
// throwing under OnException::kRethrowInJoin. Later failures are logged,
// kCancelled aside. Members that have ended do not pile up.
//
// Any thread may call any member function, and members may Spawn more.
class ThreadGroup {
 private:
  struct Launch {
    template <typename F, typename... Args>
    absl::Status operator()(Options& options, std::source_location where, F&& f,
                            Args&&... args) const {
      using R = internal::ResultOf<F, Args...>;
      static_assert(std::is_same_v<JoinResult<R>, absl::Status>,
                    "weft: a group keeps no values, so its members must return "
                    "void or absl::Status");
      return group->Add(
          internal::Owner(internal::NewThread<
                          internal::WithValue<internal::GroupMember, R>>(
              std::forward<F>(f), std::forward<Args>(args)...)),
          options, where);
    }
    ThreadGroup* group;
  };

 public:
  ThreadGroup();
  explicit ThreadGroup(const GroupOptions& options);
  ThreadGroup(const ThreadGroup&) = delete;
  ThreadGroup& operator=(const ThreadGroup&) = delete;

  // Requests a stop and joins; on a member, it joins the others. A failure that
  // nobody collected is then logged or, if an exception, terminates the
  // process.
  ~ThreadGroup();

  // absl::Status Spawn([Options options,] F&& f, Args&&... args);
  //
  // As weft::Spawn, for an `f` that returns void or absl::Status. A failure to
  // start is returned here and does not stop the group. In a stopped group the
  // member starts with its token stopped.
  const internal::Spawner<Launch> Spawn{Launch{this}};

  // Stops the std::stop_token of every member.
  void RequestStop();

  // Whether a failure, a request or an option has stopped the group.
  bool stop_requested() const;

  // Returns true once Join will not block, and false if time runs out first.
  bool WaitFor(absl::Duration timeout);

  // Waits for every member, and returns or rethrows the first failure. The
  // group is then as new. On a member, or after a fork, gives
  // kFailedPrecondition.
  absl::Status Join();

 private:
  // `member` has no thread if there was no memory for one.
  absl::Status Add(internal::Owner member, Options& options,
                   std::source_location where);

  std::shared_ptr<internal::ThreadMembers> core_;
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_THREAD_GROUP_H_
