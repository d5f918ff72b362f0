// error: incomplete type

#include "weft/thread.h"

// weft/thread.h shows neither a thread's state nor the seam.
namespace weft::backend {
struct Traits {};
}  // namespace weft::backend

#ifndef WEFT_CONTROL
static_assert(sizeof(weft::internal::ThreadState) > 0);
#endif
