#include "weft/stop/foreign_stop.h"

#include <stop_token>
#include <type_traits>
#include <utility>

#include "absl/time/time.h"
#include "weft/binding/exceptions.h"
#include "weft/shared/toolchain.h"
#include "weft/thread/stop_state.h"
#include "weft/timer/timer.h"

namespace weft::internal {
namespace {

class CalledBack final : public StopState {
 public:
  static StopPtr New(const std::stop_token& token) {
    return StopPtr(new CalledBack(token));
  }

 private:
  struct Callback {
    void operator()() const {
      if (const StopPtr alive = state->TryShare()) alive->RequestStop();
    }
    CalledBack* state;
  };

  explicit CalledBack(const std::stop_token& token)
      : StopState(token), callback_(token, Callback{this}) {}

  const std::stop_callback<Callback> callback_;
};

// Its timer holds a reference, and gives that up once it is the last.
class Polled final : public StopState, private Timer {
 public:
  static StopPtr New(const std::stop_token& token) {
    auto* const polled = new Polled(token);
    StopPtr state(polled);
    if (token.stop_requested()) {
      state->RequestStop();
    } else if (token.stop_possible()) {
      polled->self_ = state->Share();
      if (!polled->Rearm()) {
        polled->self_ = nullptr;
        ThrowBadAlloc();
      }
    }
    return state;
  }

 private:
  explicit Polled(const std::stop_token& token)
      : StopState(token), watched_(token) {}

  bool Rearm() { return Start(After(absl::Milliseconds(5))).ok(); }

  bool FireQuickly() override {
    return !watched_.stop_requested() && is_shared() && Rearm();
  }
  void Fire() override {
    if (watched_.stop_requested()) {
      RequestStop();
    } else if (is_shared() && Rearm()) {
      return;
    }
    const StopPtr self = std::move(self_);
  }

  const std::stop_token watched_;
  StopPtr self_;
};

}  // namespace

StopPtr WatchToken(const std::stop_token& token) {
  return std::conditional_t<kStopCallbackCanHang, Polled, CalledBack>::New(
      token);
}

}  // namespace weft::internal
