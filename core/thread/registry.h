// Every thread state that exists, for ListThreads and for fork.

#ifndef WEFT_CORE_THREAD_REGISTRY_H_
#define WEFT_CORE_THREAD_REGISTRY_H_

#include <atomic>
#include <mutex>
#include <vector>

#include "weft/thread/thread_state.h"

namespace weft::internal {

// Its lock comes after a thread's own, and no other is taken under it.
class Registry {
 public:
  static void Add(ThreadState& thread);
  static void Remove(ThreadState& thread);

  // The threads that have not finished, oldest first.
  static std::vector<StatePtr<>> Live();

  // Guards, briefly, anything small that the child of a fork may read.
  static std::unique_lock<std::mutex> PreventFork();

  // Changes only in the child of a fork, where other threads' locks are frozen.
  // Relaxed: the child has only one thread at that moment.
  static unsigned generation() {
    return generation_.load(std::memory_order_relaxed);
  }

 private:
  struct Table;
  static Table& GetTable();
  static void RecoverInChild();
  static const bool survives_fork_;
  static std::atomic<unsigned> generation_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_REGISTRY_H_
