#include <atomic>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/group/group_core.h"
#include "weft/group_options.h"
#include "weft/shared/fork_safe.h"
#include "weft/stop/current_stop.h"
#include "weft/thread/stop_state.h"
#include "weft/timer/timer.h"

namespace weft::internal {
namespace {

class TimedLimit final : public GroupLimit, private Timer {
 public:
  explicit TimedLimit(StopState* token)
      : GroupLimit(StopParents{.other = token}) {}

  void StartTimer(absl::Duration timeout) {
    failure_ = absl::DeadlineExceededError(
        absl::StrCat("weft: the group's timeout of ",
                     absl::FormatDuration(timeout), " has passed"));
    has_timer_ = timeout > absl::ZeroDuration();
    timers_own_ = Share();
    if (has_timer_) {
      absl::Status status = Start(After(timeout));
      if (status.ok()) return;
      failure_ = std::move(status);  // No member may run without its timeout.
    }
    Fire();
  }

  absl::Status status() const override {
    return has_expired_ ? failure_ : absl::OkStatus();
  }

 private:
  void Fire() override {
    const StopPtr self = std::move(timers_own_);
    has_expired_ = !stop_requested();
    RequestStop();
  }

  void Close() override {
    const StopPtr groups_own(this);
    if (has_timer_ && !witness_.is_inherited() && Cancel())
      timers_own_ = nullptr;
  }

  const internal::ForkWitness witness_;
  bool has_timer_ = false;
  StopPtr timers_own_;
  absl::Status failure_;
  std::atomic<bool> has_expired_ = false;
};

}  // namespace

GroupLimit::Ptr GroupLimit::New(const GroupOptions& options) {
  const bool has_token = options.stop && options.stop->stop_possible();
  const bool has_timeout = options.timeout != absl::InfiniteDuration();
  if (!has_token && !has_timeout) return nullptr;
  auto* const limit =
      new TimedLimit(has_token ? StopOf(*options.stop).get() : nullptr);
  Ptr owned(limit);
  if (has_timeout) limit->StartTimer(options.timeout);
  return owned;
}

}  // namespace weft::internal
