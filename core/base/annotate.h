#ifndef WEFT_CORE_BASE_ANNOTATE_H_
#define WEFT_CORE_BASE_ANNOTATE_H_

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace weft::internal {

// Puts "context: " before a failure's message, keeping its code and payloads.
inline absl::Status Annotate(absl::string_view context,
                             const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status annotated(status.code(),
                         absl::StrCat(context, ": ", status.message()));
  status.ForEachPayload([&](absl::string_view url, const absl::Cord& payload) {
    annotated.SetPayload(url, payload);
  });
  return annotated;
}

}  // namespace weft::internal

#endif  // WEFT_CORE_BASE_ANNOTATE_H_
