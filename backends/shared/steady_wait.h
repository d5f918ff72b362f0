// A timed wait on a condition variable, which setting the time of day does not
// change.

#ifndef WEFT_BACKENDS_SHARED_STEADY_WAIT_H_
#define WEFT_BACKENDS_SHARED_STEADY_WAIT_H_

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace weft::internal {

// As `changed.wait_until`. Returns false if the time has come.
bool WaitUntil(std::condition_variable& changed,
               std::unique_lock<std::mutex>& lock,
               std::chrono::steady_clock::time_point time);

}  // namespace weft::internal

#endif  // WEFT_BACKENDS_SHARED_STEADY_WAIT_H_
