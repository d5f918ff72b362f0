// Optional: a clock that is cheap enough to read before every task. By default
// it is std::chrono::steady_clock.

#ifndef WEFT_BACKENDS_SEAM_COARSE_CLOCK_H_
#define WEFT_BACKENDS_SEAM_COARSE_CLOCK_H_

#include <chrono>
#include <cstdint>

namespace weft::backend {

// A number that changes every few milliseconds. Its value means nothing.
uint32_t CoarseTick();

// The time now, or a few milliseconds later.
std::chrono::steady_clock::time_point NowOrSoon();

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_COARSE_CLOCK_H_
