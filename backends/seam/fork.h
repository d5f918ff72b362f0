// Optional: fork. By default the OS has none.

#ifndef WEFT_BACKENDS_SEAM_FORK_H_
#define WEFT_BACKENDS_SEAM_FORK_H_

#include "weft/seam/threads.h"

namespace weft::backend {

// As pthread_atfork. weft calls it once.
void AtFork(void (*prepare)(), void (*parent)(), void (*child)());

// Updates the fields of the thread that called fork, in the child.
void RenewAfterFork(NativeThread& thread);

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_FORK_H_
