#include "weft/seam/process_exit.h"

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK bool OtherThreadsWereKilled() { return false; }

}  // namespace weft::backend
