#include "weft/seam/fork.h"

#include "absl/base/attributes.h"
#include "weft/seam/threads.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK void AtFork(void (* /*prepare*/)(), void (* /*parent*/)(),
                                void (* /*child*/)()) {}

ABSL_ATTRIBUTE_WEAK void RenewAfterFork(NativeThread& /*thread*/) {}

}  // namespace weft::backend
