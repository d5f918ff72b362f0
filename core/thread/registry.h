// Every thread state that exists, for ListThreads and for fork.

#ifndef WEFT_CORE_THREAD_REGISTRY_H_
#define WEFT_CORE_THREAD_REGISTRY_H_

#include <vector>

#include "weft/thread/thread_ptr.h"

namespace weft::internal {

void AddToRegistry(ThreadState& thread);
void RemoveFromRegistry(ThreadState& thread);

// The threads that have started and not finished, oldest first.
std::vector<ThreadPtr> RunningThreads();

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_REGISTRY_H_
