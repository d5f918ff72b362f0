// error: weft: a group keeps no values

#include "weft/thread_group.h"

void Use(weft::ThreadGroup& group) {
#ifdef WEFT_CONTROL
  group.Spawn([] { return absl::OkStatus(); }).IgnoreError();
#else
  group.Spawn([] { return 1; }).IgnoreError();
#endif
}
