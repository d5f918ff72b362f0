// CPU time by the POSIX clock, which macOS lacks.

#include <pthread.h>
#include <time.h>

#include "absl/time/time.h"
#include "weft/backend.h"

namespace weft::backend {

absl::Duration ReadCpuTime(const NativeThread& thread) {
  clockid_t clock = CLOCK_THREAD_CPUTIME_ID;
  timespec time = {};
  if (pthread_getcpuclockid(thread.handle, &clock) == 0) {
    clock_gettime(clock, &time);
  }
  return absl::DurationFromTimespec(time);
}

}  // namespace weft::backend
