// Joins the threads that nobody waits for.
//
// libc keeps a thread's descriptor in the stack that we gave it, so that stack
// is free only after a join, and such a thread is never detached. It waits here
// for the few microseconds of its exit, until another start or exit reaps it.

#ifndef WEFT_BACKENDS_POSIX_REAPER_H_
#define WEFT_BACKENDS_POSIX_REAPER_H_

#include <pthread.h>

#include "weft/backends/posix/stack_cache.h"
#include "weft/internal/list.h"

namespace weft::backend::posix {

// What is left to free after a thread. It is allocated at the start, where a
// failure can still be reported.
struct Remains {
  pthread_t thread = {};
  Stack* stack = nullptr;  // Null if the stack is libc's.
  internal::Link<Remains> link;
};

// Frees the remains of a thread that was joined, or never started.
void Bury(Remains* remains);

// Takes over a thread that is exiting, which may be the caller.
void Abandon(Remains* remains);

// Buries the abandoned threads that are gone. Never blocks.
void Reap();

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_REAPER_H_
