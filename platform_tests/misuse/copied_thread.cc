// error: deleted

#include <utility>

#include "weft/thread.h"

void Use(weft::Thread<>& thread) {
#ifdef WEFT_CONTROL
  const weft::Thread<> other = std::move(thread);
#else
  const weft::Thread<> other = thread;
#endif
}
