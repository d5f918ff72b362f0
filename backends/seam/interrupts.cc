#include "weft/seam/interrupts.h"

#include "absl/base/attributes.h"
#include "absl/status/status.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK absl::Status CatchInterrupts() {
  return absl::UnimplementedError("this backend cannot catch interrupts");
}
ABSL_ATTRIBUTE_WEAK bool AwaitInterrupt() { return false; }
ABSL_ATTRIBUTE_WEAK void EndInterruptWait() {}
ABSL_ATTRIBUTE_WEAK void ReleaseInterrupts() {}

}  // namespace weft::backend
