#include "weft/seam/caches.h"

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK void TrimCaches() {}

}  // namespace weft::backend
