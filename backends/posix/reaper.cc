#include "weft/backends/posix/reaper.h"

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <mutex>

#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/backends/posix/os.h"
#include "weft/backends/posix/process.h"
#include "weft/backends/posix/stack.h"
#include "weft/backends/posix/stack_cache.h"
#include "weft/backends/posix/stack_memory.h"
#include "weft/shared/fork_safe.h"

namespace weft::backend::posix {
namespace {

// The last threads to exit stay here while the program idles, outside the
// cache's budget. A few keep some pages for the next thread; the rest keep only
// what their exit still needs.
constexpr int kMaxWarmThreads = 3;
constexpr size_t kWarmBytes = 288 << 10;

// Bounds the work of one Reap when many threads are slow to go.
constexpr int kMaxMisses = 8;

struct State {
  // These threads are gone, and libc has forgotten them.
  void AfterFork() {
    for (Stack* stack = stacks.front(); stack; stack = Stacks::Next(stack)) {
      stack->thread.reset();
    }
  }

  Stacks stacks;
  std::atomic<int> count = 0;  // Lets most calls skip the lock.
};
using Abandoned = internal::ForkSafe<State>;

void Push(Stack* stack) {
  Abandoned& abandoned = Abandoned::Get();
  const std::lock_guard lock(abandoned.mutex);
  abandoned.stacks.PushBack(stack);
  ++abandoned.count;
}

Stack* Pop() {
  Abandoned& abandoned = Abandoned::Get();
  const std::lock_guard lock(abandoned.mutex);
  Stack* const stack = abandoned.stacks.PopFront();
  if (stack != nullptr) --abandoned.count;
  return stack;
}

// Returns false if the thread is still there.
bool TryToReap(Stack* stack) {
  const NoCancellation no_cancellation;
  const int error =
      stack->thread ? JoinWithin(*stack->thread, absl::ZeroDuration()) : 0;
  if (error == EBUSY || error == ETIMEDOUT || error == EDEADLK) return false;
  // Any other error means that the program has detached the thread. We cannot
  // tell when it will have left its stack, so that is never reused.
  if (error != 0) stack->base = nullptr;
  RecycleStack(stack);
  return true;
}

void Detach(Stack* stack) {
  if (stack->thread) pthread_detach(*stack->thread);
  RecycleStack(stack);
}

void TrimWhileWaiting(Stack& stack) {
  const bool stays_warm = Abandoned::Get().count < kMaxWarmThreads;
  const size_t kept = BytesInUse(stack) + (stays_warm ? kWarmBytes : 0);
  if (stack.resident <= kept) return;
  stack.is_warm = stays_warm;
  if (!KeepOnlyTop(stack, kept)) stack.is_trimmed = false;
}

[[maybe_unused]] const bool registered = [] {
  // A checker would report a thread that is never joined as a leak.
  if (GetProcess().is_checked) {
    std::atexit([] {
      while (Stack* const stack = Pop()) Detach(stack);
    });
  }
  return true;
}();

}  // namespace

void Abandon(Stack* stack) {
  const bool is_caller = pthread_equal(*stack->thread, pthread_self()) != 0;
  // glibc's pthread_detach can read freed memory if its target is just exiting,
  // so there only a thread itself may call it.
#ifdef __GLIBC__
  const bool may_detach = is_caller;
#else
  const bool may_detach = true;
#endif
  if (stack->base == nullptr && may_detach) {
    Detach(stack);
    return;
  }
  if (is_caller) {
    TrimWhileWaiting(*stack);
  } else if (TryToReap(stack)) {
    return;
  }
  Push(stack);
}

void Reap() {
  int misses = 0;
  for (int left = Abandoned::Get().count; left > 0 && misses < kMaxMisses;
       --left) {
    Stack* const stack = Pop();
    if (stack == nullptr) return;
    if (!TryToReap(stack)) {
      Push(stack);
      ++misses;
    }
  }
}

}  // namespace weft::backend::posix
