// Faults of standard libraries that weft works around.

#ifndef WEFT_BACKENDS_SHARED_TOOLCHAIN_H_
#define WEFT_BACKENDS_SHARED_TOOLCHAIN_H_

#include <version>

namespace weft::internal {

// ~stop_callback waits on a semaphore if another thread is running the
// callback. libstdc++'s semaphore for Windows can miss its wake-up, and then
// never returns.
#if defined(__MINGW32__) && defined(__GLIBCXX__)
constexpr bool kStopCallbackCanHang = true;
#else
constexpr bool kStopCallbackCanHang = false;
#endif

}  // namespace weft::internal

#endif  // WEFT_BACKENDS_SHARED_TOOLCHAIN_H_
