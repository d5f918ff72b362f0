#include "weft/group/group_core.h"

#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "weft/binding/exceptions.h"
#include "weft/binding/result.h"

namespace weft::internal {

void GroupCore::Record(const Failure& failure, const Result* member) {
  const absl::Status timeout =
      limit_ != nullptr ? limit_->status() : absl::OkStatus();
  if (failure.ok() && timeout.ok()) return;

  const bool is_loggable = !failure.ok() && !absl::IsCancelled(failure.status);
  std::string label;
  if (is_loggable) Catch([&] { label = member->Label(); });

  std::unique_lock lock(mutex_);
  const bool is_first = first_.ok();
  if (is_first) {
    first_ = timeout.ok() ? failure : Failure{timeout};
    first_member_.clear();
    if (timeout.ok()) first_member_.swap(label);
  }
  lock.unlock();
  if (is_first && timeout.ok()) {
    RequestStop();
  } else if (is_loggable) {
    failure.Log(label);
  }
}

std::string GroupCore::WhoFailed(absl::string_view group) const {
  if (first_member_.empty()) return std::string(group);
  return absl::StrCat("in ", group, ", ", first_member_);
}

}  // namespace weft::internal
