#include "weft/seam/crashes.h"

#include <cstddef>
#include <cstdio>
#include <span>

#include "absl/base/attributes.h"
#include "absl/strings/string_view.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK void CatchCrashes(CrashReporter* /*report*/) {}
ABSL_ATTRIBUTE_WEAK size_t CrashStackSize() { return 0; }
ABSL_ATTRIBUTE_WEAK void PrepareForOverflow(std::span<char> /*memory*/) {}
ABSL_ATTRIBUTE_WEAK void ForgetCrashStack(std::span<char> /*memory*/) {}
// Only the report of an exception gets here, and that may lock.
ABSL_ATTRIBUTE_WEAK void WriteToStandardError(absl::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace weft::backend
