// Optional: a memory fence that one thread can put into all the others. They
// then need none of their own. By default there is none, and forks are slower.

#ifndef WEFT_BACKENDS_SEAM_PROCESS_FENCE_H_
#define WEFT_BACKENDS_SEAM_PROCESS_FENCE_H_

namespace weft::backend {

// Every thread of the process passes a full memory fence, at some point during
// this call. Returns false if the OS cannot do that, or refuses.
bool FenceProcess();

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_PROCESS_FENCE_H_
