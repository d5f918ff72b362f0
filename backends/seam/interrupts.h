// Optional: the user's or the system's request that the process end, such as
// Ctrl-C. By default CatchInterrupts gives kUnimplemented.
//
// The core calls these in order: CatchInterrupts, AwaitInterrupt at most once,
// and then ReleaseInterrupts. It may then start again.

#ifndef WEFT_BACKENDS_SEAM_INTERRUPTS_H_
#define WEFT_BACKENDS_SEAM_INTERRUPTS_H_

#include "absl/status/status.h"

namespace weft::backend {

// Keeps the first interrupt from ending the process. Later ones act as they
// would have.
absl::Status CatchInterrupts();

// Blocks, and returns true at that interrupt or false at EndInterruptWait,
// whichever has come first.
bool AwaitInterrupt();
void EndInterruptWait();

// Restores what CatchInterrupts found. It is also called in the child of a
// fork.
void ReleaseInterrupts();

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_INTERRUPTS_H_
