#include "weft/seam/recovery.h"

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK NativeThread* RecoverCurrentThread() { return nullptr; }

}  // namespace weft::backend
