// Newer versions of Abseil have renamed some of absl::Mutex's calls, and
// deprecate the names that older ones have. Only this file knows.

#ifndef WEFT_CORE_STOP_ABSL_MUTEX_H_
#define WEFT_CORE_STOP_ABSL_MUTEX_H_

#include <type_traits>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace weft::internal {

// What an absl::MutexLock or absl::ReaderMutexLock is made from.
template <typename Mutex>
decltype(auto) Lockable(Mutex& mutex) {
  if constexpr (std::is_constructible_v<absl::MutexLock, Mutex&>) {
    return (mutex);
  } else {
    return &mutex;
  }
}

// Returns false, without waiting, if it is held.
template <typename Mutex>
bool TryLockAndUnlock(Mutex& mutex) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  if constexpr (requires { mutex.try_lock(); }) {
    return mutex.try_lock() && (mutex.unlock(), true);
  } else {
    return mutex.TryLock() && (mutex.Unlock(), true);
  }
}

}  // namespace weft::internal

#endif  // WEFT_CORE_STOP_ABSL_MUTEX_H_
