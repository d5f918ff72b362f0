// What the backend knows about one thread's stack.
//
//        guard   base                                          top
//       |#######|............................|.......|=========|
//                                            <---- writable ---->
//                                                    <-resident->

#ifndef WEFT_BACKENDS_POSIX_STACK_H_
#define WEFT_BACKENDS_POSIX_STACK_H_

#include <pthread.h>

#include <chrono>
#include <cstddef>
#include <optional>

#include "weft/backends/posix/current.h"
#include "weft/shared/list.h"

namespace weft::backend::posix {

// Wider than a page, so that a large frame does not step over it.
constexpr size_t kGuardBytes = 64 << 10;

struct Stack : ThreadEnds {
  char* top() const { return base + size; }

  char* base = nullptr;  // Null if libc provides the stack.
  size_t size = 0;
  size_t size_class = 0;

  // While no thread runs on it, counted from the top:
  size_t resident = 0;  // At most this many bytes have pages.
  size_t writable = 0;  // This many are not PROT_NONE.
  // True if it still has the pages that its last thread used.
  bool is_warm = false;

  // About the thread that it has now, or had last.
  std::optional<pthread_t> thread;  // Empty if a fork left that thread behind.
  size_t prefaulted = 0;            // Bytes brought in before they were needed.
  size_t kept_until_join = 0;       // Bytes counted against kMaxUnjoinedBytes.
  bool is_trimmed = false;          // It freed the pages below `resident`.

  std::chrono::steady_clock::time_point idle_since;
  internal::Link<Stack> link;  // In the cache, or with the reaper.
  internal::Link<Stack> link_in_class;
};
using Stacks = internal::List<Stack, &Stack::link>;

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_STACK_H_
