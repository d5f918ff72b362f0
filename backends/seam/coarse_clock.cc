#include "weft/seam/coarse_clock.h"

#include <chrono>
#include <cstdint>

#include "absl/base/attributes.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK uint32_t CoarseTick() {
  return static_cast<uint32_t>(
      std::chrono::steady_clock::now().time_since_epoch() /
      std::chrono::milliseconds(1));
}

ABSL_ATTRIBUTE_WEAK std::chrono::steady_clock::time_point NowOrSoon() {
  return std::chrono::steady_clock::now();
}

}  // namespace weft::backend
