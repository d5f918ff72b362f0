#include "weft/binding/outcome.h"

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "weft/backend.h"

namespace weft::internal {

void LogUncollected(absl::string_view who, const absl::Status& status) {
  if (status.ok() || absl::IsCancelled(status)) return;
  const backend::NoCancellation no_cancellation;
  ABSL_LOG(ERROR) << "weft: " << who
                  << " failed, and nobody collected its result: " << status;
}

}  // namespace weft::internal
