// error: weft: a group keeps no values

#include "weft/task_group.h"

void Use(weft::TaskGroup& group) {
#ifdef WEFT_CONTROL
  group.Schedule([] {}).IgnoreError();
#else
  group.Schedule([]() -> weft::Future<> { co_return; }).IgnoreError();
#endif
}
