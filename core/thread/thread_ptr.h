// Lets public headers hold a thread without seeing its state.

#ifndef WEFT_CORE_THREAD_THREAD_PTR_H_
#define WEFT_CORE_THREAD_THREAD_PTR_H_

#include <memory>

namespace weft::internal {

class ThreadState;

struct ThreadReleaser {
  void operator()(ThreadState* thread) const;
};

// One reference to a thread's state. It does not keep the OS thread.
using ThreadPtr = std::unique_ptr<ThreadState, ThreadReleaser>;

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_THREAD_PTR_H_
