// Continuations, timers, coroutines, groups and parallel loops, all stopped at
// random.

#ifndef WEFT_TOOLS_STRESS_COMPOSING_H_
#define WEFT_TOOLS_STRESS_COMPOSING_H_

#include <cstdint>

namespace weft::stress {

// Builds seeded random trees of futures on a new pool and loop, from several
// threads. It may stop the pool or the loop in the middle. Every Future must
// end, each body must run once at most, and each capture must be destroyed by
// the time that its tree is ready. Anything else is fatal.
void StressComposing(uint64_t seed);

}  // namespace weft::stress

#endif  // WEFT_TOOLS_STRESS_COMPOSING_H_
