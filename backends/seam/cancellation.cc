#include "weft/seam/cancellation.h"

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK bool SetCancellable(bool /*cancellable*/) { return false; }

ABSL_ATTRIBUTE_WEAK void ResumeForcedUnwind() {}

}  // namespace weft::backend
