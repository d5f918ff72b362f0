// Optional: an OS that kills threads before the process's last code has run.
// By default it does not.

#ifndef WEFT_BACKENDS_SEAM_PROCESS_EXIT_H_
#define WEFT_BACKENDS_SEAM_PROCESS_EXIT_H_

namespace weft::backend {

// True once the process is exiting and the caller is its only thread. The
// others were killed wherever they stood, so they will never unlock a mutex or
// signal anything. On Windows, a DLL's static destructors run then.
bool OtherThreadsWereKilled();

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_PROCESS_EXIT_H_
