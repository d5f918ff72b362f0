#include "weft/binding/result.h"

#include <optional>
#include <utility>

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "weft/binding/exceptions.h"
#include "weft/seam/cancellation.h"

namespace weft::internal {

Failure Failure::Aborted(absl::string_view who) {
  return {.status = absl::AbortedError(
              absl::StrCat("weft: ", who, ": it ended without returning"))};
}

absl::Status Failure::Deliver() && {
  Rethrow(std::move(exception));
  return std::move(status);
}

void Failure::ReportUncollected(absl::string_view who) && {
  if (exception) TerminateWith(std::move(exception));
  Log(who);
}

void Failure::Log(absl::string_view who) const {
  if (ok() || absl::IsCancelled(status)) return;
  const backend::NoCancellation no_cancellation;
  ABSL_LOG(ERROR) << "weft: " << who
                  << " failed, and nobody collected its result: "
                  << (exception ? Describe(exception) : status);
}

Failure Result::TakeFailure() {
  if (std::optional<absl::Status> status = DropValue()) {
    return {.status = *std::move(status)};
  }
  if (exception_) return {.exception = std::exchange(exception_, nullptr)};
  return Failure::Aborted(Label());
}

Failure Result::Drop() {
  return {.status = DropValue().value_or(absl::OkStatus()),
          .exception = std::move(exception_)};
}

void Result::Discard() {
  Failure failure = Drop();
  if (!failure.ok()) std::move(failure).ReportUncollected(Label());
}

}  // namespace weft::internal
