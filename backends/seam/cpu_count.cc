#include "weft/seam/cpu_count.h"

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK int UsableCpus(int in_affinity) { return in_affinity; }

}  // namespace weft::backend
