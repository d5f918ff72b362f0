#include "weft/shared/steady_wait.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

// A libstdc++ that was built for an older glibc, as conda-forge's is, waits by
// the time of day although this glibc need not.
#if defined(__GLIBCXX__) && defined(__GLIBC__) && \
    !defined(_GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT)
#if __GLIBC_PREREQ(2, 30)
#include <pthread.h>
#define WEFT_CALLS_CLOCKWAIT
#endif
#endif

namespace weft::internal {

bool WaitUntil(std::condition_variable& changed,
               std::unique_lock<std::mutex>& lock,
               std::chrono::steady_clock::time_point time) {
#ifdef WEFT_CALLS_CLOCKWAIT
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const timespec until = {seconds.time_since_epoch().count(),
                          (time - seconds).count()};
  return pthread_cond_clockwait(changed.native_handle(),
                                lock.mutex()->native_handle(), CLOCK_MONOTONIC,
                                &until) == 0;
#else
  return changed.wait_until(lock, time) == std::cv_status::no_timeout;
#endif
}

}  // namespace weft::internal
