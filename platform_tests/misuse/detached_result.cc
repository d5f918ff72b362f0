// error: nobody collects a detached thread's result

#include "weft/thread.h"

void Use() {
#ifdef WEFT_CONTROL
  weft::SpawnDetached([] {}).IgnoreError();
#else
  weft::SpawnDetached([] { return 1; }).IgnoreError();
#endif
}
