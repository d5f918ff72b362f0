// Code that runs at both ends of every weft thread: for autorelease pools,
// allocators and profilers.

#ifndef WEFT_CORE_THREAD_HOOK_H_
#define WEFT_CORE_THREAD_HOOK_H_

#include <functional>

#include "weft/registration.h"  // IWYU pragma: export

namespace weft {

// Either may be empty. They are called on many threads at once, and an
// exception from one terminates the process.
struct ThreadHook {
  std::function<void()> on_start = {};
  std::function<void()> on_exit = {};
};

// Runs `hook` on each weft thread that is started before the registration is
// destroyed. Starts run oldest first, and exits in reverse.
//
// A thread that gets the start always gets the exit, even after the
// registration is gone; weft keeps both functions until then. So they should
// own what they use. Adding and removing are safe at any time, from any thread.
Registration AddThreadHook(ThreadHook hook);

}  // namespace weft

#endif  // WEFT_CORE_THREAD_HOOK_H_
