#include "weft/seam/last_error.h"

#include <cstdint>

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK uint32_t GetLastOsError() { return 0; }

ABSL_ATTRIBUTE_WEAK void SetLastOsError(uint32_t /*error*/) {}

}  // namespace weft::backend
