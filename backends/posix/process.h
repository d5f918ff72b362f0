// What the POSIX backend learns about the process as it is loaded.

#ifndef WEFT_BACKENDS_POSIX_PROCESS_H_
#define WEFT_BACKENDS_POSIX_PROCESS_H_

#include <cstddef>

namespace weft::backend::posix {

struct Process {
  size_t page_size;
  size_t default_stack_size;
  // What libc and our entry frames take from the top of every stack.
  size_t stack_overhead;
  // A sanitizer or Valgrind follows the threads and their stacks.
  bool is_checked;
  // Threads run on stacks from the cache, not on libc's.
  bool caches_stacks;
};
const Process& GetProcess();

inline size_t RoundUpToPage(size_t bytes) {
  const size_t mask = GetProcess().page_size - 1;
  return (bytes + mask) & ~mask;
}

// Keeps the shared library that holds this code, if any, from being unloaded.
void PinModule();

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_PROCESS_H_
