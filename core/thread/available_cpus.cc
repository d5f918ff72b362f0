#include <algorithm>

#include "weft/seam/cpu_count.h"
#include "weft/thread.h"
#include "weft/thread_ref.h"

namespace weft {

int AvailableCpus() {
  const auto in_affinity = static_cast<int>(CurrentThread().affinity().size());
  return std::max(backend::UsableCpus(in_affinity), 1);
}

}  // namespace weft
