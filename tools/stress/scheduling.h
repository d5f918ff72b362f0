// Shapes of work that starve a scheduler, overflow its stacks or fill its
// memory.

#ifndef WEFT_TOOLS_STRESS_SCHEDULING_H_
#define WEFT_TOOLS_STRESS_SCHEDULING_H_

#include <cstdint>

#include "absl/status/status.h"

namespace weft::stress {

// Runs a seeded mix of them at once, on a new pool that may have far more
// workers than there are CPUs. Fails if a task waits far longer than the work
// that was ahead of it, or if memory outgrows the live tasks. Nothing else in
// the process should be busy.
absl::Status StressScheduler(uint64_t seed);

}  // namespace weft::stress

#endif  // WEFT_TOOLS_STRESS_SCHEDULING_H_
