// Joins the threads that nobody waits for.
//
// libc keeps a thread's descriptor in the stack that we gave it, so that stack
// is free only after a join, and such a thread is never detached. It waits here
// for the few microseconds of its exit, until another start or exit reaps it.

#ifndef WEFT_BACKENDS_POSIX_REAPER_H_
#define WEFT_BACKENDS_POSIX_REAPER_H_

#include "weft/backends/posix/stack.h"

namespace weft::backend::posix {

// Takes over the stack of a thread that is exiting, which may be the caller.
void Abandon(Stack* stack);

// Recycles the stacks of abandoned threads that are gone. Never blocks.
void Reap();

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_REAPER_H_
