#include "weft/seam/process_fence.h"

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK bool FenceProcess() { return false; }

}  // namespace weft::backend
