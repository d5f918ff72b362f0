// The seam: all that weft asks of an operating system, one header for each
// facility.
//
// A backend defines these functions, and the build links exactly one backend.
// It calls the OS and translates the answer; validation, ordering and ownership
// belong to the core. A failed status names the call and the OS's error, and
// the core adds the thread and the option. Any thread may call any function.
//
// Only threads.h and settings.h are required. The other facilities have
// defaults, which the linker uses if the backend defines none of that header's
// functions.

#ifndef WEFT_BACKENDS_BACKEND_H_
#define WEFT_BACKENDS_BACKEND_H_

#include "weft/seam/caches.h"         // IWYU pragma: export
#include "weft/seam/cancellation.h"   // IWYU pragma: export
#include "weft/seam/coarse_clock.h"   // IWYU pragma: export
#include "weft/seam/cpu_count.h"      // IWYU pragma: export
#include "weft/seam/crashes.h"        // IWYU pragma: export
#include "weft/seam/fork.h"           // IWYU pragma: export
#include "weft/seam/interrupts.h"     // IWYU pragma: export
#include "weft/seam/last_error.h"     // IWYU pragma: export
#include "weft/seam/process_exit.h"   // IWYU pragma: export
#include "weft/seam/process_fence.h"  // IWYU pragma: export
#include "weft/seam/recovery.h"       // IWYU pragma: export
#include "weft/seam/settings.h"       // IWYU pragma: export
#include "weft/seam/stacks.h"         // IWYU pragma: export
#include "weft/seam/threads.h"        // IWYU pragma: export
#include "weft/seam/timer_slack.h"    // IWYU pragma: export

#endif  // WEFT_BACKENDS_BACKEND_H_
