#ifndef WEFT_CORE_THREAD_FORK_SAFE_H_
#define WEFT_CORE_THREAD_FORK_SAFE_H_

#include <condition_variable>
#include <memory>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "weft/backend.h"

namespace weft::internal {

// A process-wide `State` with its lock, which outlives every thread and is
// whole in the child of a fork. There State::AfterFork() forgets the threads
// that were left behind. Take no other lock of weft's under this one.
template <typename State>
class ForkSafe : public State {
 public:
  static ForkSafe& Get() {
    static absl::NoDestructor<ForkSafe> instance;
    static_cast<void>(&kIsRegistered);
    return *instance;
  }

  std::mutex mutex;
  std::condition_variable changed;

 private:
  static bool Register() {
    Get();
    backend::AtFork([] { Get().mutex.lock(); }, [] { Get().mutex.unlock(); },
                    [] {
                      std::construct_at(&Get().changed);  // Has dead waiters.
                      Get().AfterFork();
                      Get().mutex.unlock();
                    });
    return true;
  }

  // At load: on first use, a fork could catch it half done.
  static inline const bool kIsRegistered = Register();
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_FORK_SAFE_H_
