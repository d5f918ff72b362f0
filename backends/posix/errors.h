#ifndef WEFT_BACKENDS_POSIX_ERRORS_H_
#define WEFT_BACKENDS_POSIX_ERRORS_H_

#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace weft::backend::posix {

// OK for zero. Abseil's own function builds a table on first use, even on
// success, and a fork at that moment would leave the child waiting for it.
inline absl::Status ErrorToStatus(int error, absl::string_view call) {
  if (error == 0) return absl::OkStatus();
  return {absl::ErrnoToStatusCode(error),
          absl::StrCat(call, ": ", std::generic_category().message(error))};
}

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_ERRORS_H_
