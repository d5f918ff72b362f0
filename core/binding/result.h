// What a call leaves behind, and how that reaches whoever waits for it. These
// are the rules for threads, tasks and groups alike:
//
//   The call               Whoever collects it gets   If nobody does
//   returned a value       that value                 it is destroyed
//   returned a failure     that status                it is logged
//   threw, and was caught  the exception, rethrown    see below
//   never returned         kAborted                   nothing happens
//
// An uncollected exception terminates the process if it is from a thread, and
// is logged if it is from a task.

#ifndef WEFT_CORE_BINDING_RESULT_H_
#define WEFT_CORE_BINDING_RESULT_H_

#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/cleanup/cleanup.h"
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

// A failed status, an exception, or neither.
struct Failure {
  // For work that was ended by the OS's exit call, or killed.
  static Failure Aborted(absl::string_view who);

  bool ok() const { return status.ok() && !exception; }

  // For whoever collects it. Rethrows the exception, or returns the status.
  absl::Status Deliver() &&;
  // For when nobody will. Terminates with the exception, or calls Log.
  void ReportUncollected(absl::string_view who) &&;
  // Logs it as a failure of `who`, kCancelled aside.
  void Log(absl::string_view who) const;

  absl::Status status = {};
  std::exception_ptr exception = {};
};

// The part of a result that does not depend on its type.
class Result {
 public:
  // Names the work in messages, as in `thread 7 "indexer"`.
  virtual std::string Label() const = 0;

  void set_exception(std::exception_ptr exception) {
    exception_ = std::move(exception);
  }
  bool has_exception() const { return exception_ != nullptr; }

  // Each of these destroys the value, if there is one. Use one, once.

  // For a collector that wants no value.
  Failure TakeFailure();
  // The same, but a call that never returned is no failure.
  Failure Drop();
  // For when nobody will collect it.
  void Discard();

 protected:
  ~Result() = default;

 private:
  // Returns the value's status, or nothing if the call never returned.
  virtual std::optional<absl::Status> DropValue() = 0;

  std::exception_ptr exception_;
};

inline const absl::Status& StatusOf(const absl::Status& status) {
  return status;
}
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& value) {
  return value.status();
}

// Collects `result`, whose value is in `place` if it has one.
template <typename Value>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline Value TakeValue(
    Result& result, std::optional<Value>& place) {
  if (!place.has_value()) return result.TakeFailure().Deliver();
  const absl::Cleanup reset = [&place] { place.reset(); };
  return std::move(place.operator*());
}

// Adds the value to `Base`, which is a Result.
template <typename Base, typename R>
class WithValue : public Base {
  static_assert(std::is_void_v<R> || std::is_move_constructible_v<R>,
                "weft: the result must be movable");

 public:
  template <typename F>
  void Record(F call) {
    if constexpr (std::is_void_v<R>) {
      static_cast<void>(call.operator()());
      value_.emplace();
    } else if constexpr (std::is_same_v<R, JoinResult<R>>) {
      value_.emplace(call.operator()());
    } else {
      value_.emplace(std::in_place, call.operator()());
    }
  }

  // For the collector, once the call has ended.
  JoinResult<R> Take() { return internal::TakeValue(*this, value_); }

 protected:
  std::optional<JoinResult<R>>& value() { return value_; }

 private:
  std::optional<absl::Status> DropValue() final {
    std::optional<absl::Status> status;
    if (!value_.has_value()) return status;
    status = internal::StatusOf(value_.operator*());
    value_.reset();
    return status;
  }

  std::optional<JoinResult<R>> value_;
};

}  // namespace internal
}  // namespace weft

#endif  // WEFT_CORE_BINDING_RESULT_H_
