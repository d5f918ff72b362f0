// error: weft: co_await uses the Future up

#include "weft/future.h"

weft::Future<absl::Status> Use(weft::Future<> future) {
#ifdef WEFT_CONTROL
  co_return co_await std::move(future);
#else
  co_return co_await future;
#endif
}
