// error: nobody collects a scheduled task's result

#include "weft/thread_pool.h"

void Use(weft::ThreadPool& pool) {
#ifdef WEFT_CONTROL
  pool.Submit([] { return 1; }).IgnoreError();
#else
  pool.Schedule([] { return 1; }).IgnoreError();
#endif
}
