#include "weft/backends/posix/reaper.h"

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/backends/posix/os.h"
#include "weft/backends/posix/process.h"
#include "weft/backends/posix/stack_cache.h"
#include "weft/internal/list.h"

namespace weft::backend::posix {
namespace {

// The last threads to exit stay here while the program idles, outside the
// cache's budget. A few keep their pages for the next thread; the rest keep
// only what their exit still needs.
constexpr int kMaxWarmThreads = 3;
constexpr size_t kWarmBytes = 288 << 10;
constexpr size_t kExitBytes = 8 << 10;

// Bounds the work of one Reap when many threads are slow to go.
constexpr int kMaxMisses = 8;

struct Abandoned {
  std::mutex mutex;
  internal::List<Remains, &Remains::link> threads;
  std::atomic<int> count = 0;  // Lets most calls skip the lock.
};

Abandoned& GetAbandoned() {
  static absl::NoDestructor<Abandoned> abandoned;
  return *abandoned;
}

void Push(Remains* remains) {
  Abandoned& abandoned = GetAbandoned();
  const std::lock_guard lock(abandoned.mutex);
  abandoned.threads.PushBack(remains);
  ++abandoned.count;
}

Remains* Pop() {
  Abandoned& abandoned = GetAbandoned();
  const std::lock_guard lock(abandoned.mutex);
  Remains* const remains = abandoned.threads.PopFront();
  if (remains != nullptr) --abandoned.count;
  return remains;
}

// Returns false if the thread is still there.
bool TryToBury(Remains* remains) {
  const NoCancellation no_cancellation;
  const int error = JoinWithin(remains->thread, absl::ZeroDuration());
  if (error == EBUSY || error == ETIMEDOUT || error == EDEADLK) return false;
  // Else the program detached it, and its stack can never be known to be free.
  if (error != 0) remains->stack = nullptr;
  Bury(remains);
  return true;
}

void Detach(Remains* remains) {
  pthread_detach(remains->thread);
  Bury(remains);
}

[[maybe_unused]] const bool registered = [] {
  AtFork([] { GetAbandoned().mutex.lock(); },
         [] { GetAbandoned().mutex.unlock(); },
         [] {
           GetAbandoned().mutex.unlock();
           // These threads are gone, and libc has forgotten them.
           while (Remains* const remains = Pop()) Bury(remains);
         });
  // A checker would report a thread that is never joined as a leak.
  if (GetProcess().is_checked) {
    std::atexit([] {
      while (Remains* const remains = Pop()) Detach(remains);
    });
  }
  return true;
}();

}  // namespace

void Bury(Remains* remains) {
  if (remains->stack != nullptr) RecycleStack(remains->stack);
  delete remains;
}

void Abandon(Remains* remains) {
  const bool is_caller = pthread_equal(remains->thread, pthread_self()) != 0;
  // glibc's pthread_detach can read freed memory if its target is just exiting,
  // so there only a thread itself may call it.
#ifdef __GLIBC__
  const bool may_detach = is_caller;
#else
  const bool may_detach = true;
#endif
  if (remains->stack == nullptr && may_detach) {
    Detach(remains);
    return;
  }
  if (is_caller) {
    const size_t kept =
        GetAbandoned().count < kMaxWarmThreads ? kWarmBytes : kExitBytes;
    DropPagesBelow(*remains->stack,
                   static_cast<char*>(__builtin_frame_address(0)) - kept);
  } else if (TryToBury(remains)) {
    return;
  }
  Push(remains);
}

void Reap() {
  int misses = 0;
  for (int left = GetAbandoned().count; left > 0 && misses < kMaxMisses;
       --left) {
    Remains* const remains = Pop();
    if (remains == nullptr) return;
    if (!TryToBury(remains)) {
      Push(remains);
      ++misses;
    }
  }
}

}  // namespace weft::backend::posix
