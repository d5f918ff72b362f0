#include "weft/group/group_core.h"

#include <mutex>

#include "absl/status/status.h"
#include "weft/binding/result.h"

namespace weft::internal {

void GroupCore::Record(const Failure& failure, const Result* member) {
  const absl::Status timeout =
      limit_ != nullptr ? limit_->status() : absl::OkStatus();
  if (failure.ok() && timeout.ok()) return;

  std::unique_lock lock(mutex_);
  const bool is_first = first_.ok();
  if (is_first) first_ = timeout.ok() ? failure : Failure{timeout};
  lock.unlock();
  if (is_first && timeout.ok()) {
    RequestStop();
  } else if (!failure.ok() && !absl::IsCancelled(failure.status)) {
    failure.Log(member->Label());
  }
}

}  // namespace weft::internal
