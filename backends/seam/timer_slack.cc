#include "weft/seam/timer_slack.h"

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK void RemoveTimerSlack() {}

}  // namespace weft::backend
