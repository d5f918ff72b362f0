// The OS's own name for a thread.

#ifndef WEFT_BACKENDS_SEAM_NATIVE_HANDLE_H_
#define WEFT_BACKENDS_SEAM_NATIVE_HANDLE_H_

#ifndef _WIN32
#include <sys/types.h>
#endif

namespace weft {

#ifdef _WIN32
using NativeHandle = void*;  // HANDLE
#else
using NativeHandle = pthread_t;
#endif

}  // namespace weft

#endif  // WEFT_BACKENDS_SEAM_NATIVE_HANDLE_H_
