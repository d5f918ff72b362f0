#include "weft/stop/work_status.h"

#include <source_location>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "weft/binding/result.h"

namespace weft::internal {

void LogPostedFailure(const absl::Status& status, std::source_location where) {
  Failure{status}.Log(
      absl::StrCat("work posted at ", where.file_name(), ":", where.line()));
}

}  // namespace weft::internal
