#include "weft/seam/stacks.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/base/attributes.h"
#include "weft/seam/threads.h"

namespace weft::backend {

ABSL_ATTRIBUTE_WEAK std::vector<CallStack> CaptureStacks(
    std::span<NativeThread* const> threads, IfAlive /*if_alive*/) {
  return std::vector<CallStack>(threads.size());
}
ABSL_ATTRIBUTE_WEAK size_t CaptureOwnStack(std::span<uintptr_t> /*frames*/) {
  return 0;
}
ABSL_ATTRIBUTE_WEAK bool Symbolize(uintptr_t /*address*/,
                                   std::span<char> /*name*/) {
  return false;
}

}  // namespace weft::backend
