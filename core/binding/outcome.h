// What a body left behind: a value, a status, or nothing.

#ifndef WEFT_CORE_BINDING_OUTCOME_H_
#define WEFT_CORE_BINDING_OUTCOME_H_

#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace weft {
namespace internal {

template <typename R>
struct Flatten : std::type_identity<absl::StatusOr<R>> {};
template <typename T>
struct Flatten<absl::StatusOr<T>> : std::type_identity<absl::StatusOr<T>> {};
template <>
struct Flatten<absl::Status> : std::type_identity<absl::Status> {};
template <>
struct Flatten<void> : std::type_identity<absl::Status> {};

}  // namespace internal

// What collecting a body that returns `R` gives: absl::Status for void, `R`
// itself if it is an absl::Status or absl::StatusOr, else absl::StatusOr<R>.
template <typename R>
using JoinResult = typename internal::Flatten<R>::type;

namespace internal {

// Logs a failure of `who` that nobody collected, kCancelled aside.
void LogUncollected(absl::string_view who, const absl::Status& status);

template <typename R>
class Outcome {
  static_assert(std::is_void_v<R> || std::is_move_constructible_v<R>,
                "weft: the result must be movable");

 public:
  template <typename Body>
  void Record(Body body) {
    if constexpr (std::is_void_v<R>) {
      body();
      result_.emplace();
    } else if constexpr (std::is_same_v<R, JoinResult<R>>) {
      result_.emplace(body());
    } else {
      result_.emplace(std::in_place, body());
    }
  }

  // Whether the body returned.
  bool has_result() const { return result_.has_value(); }

  // The failure that the body returned, if it did.
  absl::Status status() const {
    if (!result_) return absl::OkStatus();
    if constexpr (std::is_same_v<JoinResult<R>, absl::Status>) {
      return *result_;
    } else {
      return result_->status();
    }
  }

  // Requires has_result().
  JoinResult<R> Take() {
    JoinResult<R> result = std::move(*result_);
    result_.reset();
    return result;
  }

  // Returns the failure that is thereby lost, if any.
  absl::Status Drop() {
    absl::Status lost = status();
    result_.reset();
    return lost;
  }

 private:
  std::optional<JoinResult<R>> result_;
};

// In place of an Outcome, where the result is of no interest.
struct NoOutcome {
  template <typename Body>
  void Record(Body body) {
    static_cast<void>(body());
  }
};

// Adds the outcome to `Base`, a thread's or a task's state.
template <typename Base, typename R>
class WithOutcome : public Base {
 public:
  Outcome<R>& outcome() { return outcome_; }

 private:
  bool has_result() const final { return outcome_.has_result(); }
  absl::Status DropResult() final { return outcome_.Drop(); }

  Outcome<R> outcome_;
};

}  // namespace internal
}  // namespace weft

#endif  // WEFT_CORE_BINDING_OUTCOME_H_
