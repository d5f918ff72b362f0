// What a ThreadGroup and a TaskGroup share: the first failure, and the options.

#ifndef WEFT_CORE_GROUP_GROUP_CORE_H_
#define WEFT_CORE_GROUP_GROUP_CORE_H_

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "weft/binding/result.h"
#include "weft/group_options.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/stop_state.h"

namespace weft::internal {

// Is stopped by a group's token or its timeout. It knows nothing of the group.
class GroupLimit : public StopState {
 public:
  struct Closer {
    void operator()(GroupLimit* limit) const { limit->Close(); }
  };
  using Ptr = std::unique_ptr<GroupLimit, Closer>;

  // Null if `options` sets neither. May throw.
  static Ptr New(const GroupOptions& options);

  // OK, unless the timeout is what stopped it.
  virtual absl::Status status() const = 0;

 protected:
  using StopState::StopState;

 private:
  // Cancels the timeout, and gives up the group's reference.
  virtual void Close() = 0;
};

class GroupCore : public ForkWitness {
 public:
  // Stops every member.
  virtual void RequestStop() = 0;

 protected:
  explicit GroupCore(GroupLimit::Ptr limit) : limit_(std::move(limit)) {}
  ~GroupCore() = default;

  // Takes the result of a member that has ended, or was dropped.
  void Collect(Result& member) {
    if (const Failure failure = member.TakeFailure();
        !failure.ok() || limit_ != nullptr) {
      Record(failure, &member);
    }
  }
  // `member` may be null for kCancelled, which is never logged.
  void Record(const Failure& failure, const Result* member = nullptr);
  // Names the source of `first_`, for when nobody collects it.
  std::string WhoFailed(absl::string_view group) const;

  const GroupLimit::Ptr limit_;
  std::mutex mutex_;  // Guards `first_`, and what derived classes say.
  std::condition_variable changed_;
  Failure first_;
  std::string first_member_;  // Its label. Empty for a timeout.
};

}  // namespace weft::internal

#endif  // WEFT_CORE_GROUP_GROUP_CORE_H_
