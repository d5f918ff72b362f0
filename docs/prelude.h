// What the examples in the docs may take as included. A header that an example
// includes must be here too, since each example is compiled in a namespace.

#ifndef WEFT_DOCS_PRELUDE_H_
#define WEFT_DOCS_PRELUDE_H_

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iostream>
#include <sstream>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "weft/compat.h"
#include "weft/context.h"
#include "weft/culture.h"
#include "weft/diagnostics.h"
#include "weft/future.h"
#include "weft/main_scope.h"
#include "weft/parallel.h"
#include "weft/run_loop.h"
#include "weft/stop.h"
#include "weft/synchronization_context.h"
#include "weft/task_group.h"
#include "weft/thread.h"
#include "weft/thread_group.h"
#include "weft/thread_hook.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

#endif  // WEFT_DOCS_PRELUDE_H_
