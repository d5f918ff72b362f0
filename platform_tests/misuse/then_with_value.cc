// error: weft: Then passes what Get would give

#include "weft/thread_pool.h"

void Use(weft::Future<int> future, weft::ThreadPool& pool) {
#ifdef WEFT_CONTROL
  std::move(future).Then(pool, [](absl::StatusOr<int>) {});
#else
  std::move(future).Then(pool, [](int) {});
#endif
}
