// error: weft: posted work is destroyed when it returns

#include "weft/run_loop.h"

void Use(weft::RunLoop& loop) {
#ifdef WEFT_CONTROL
  loop.Post([] {}).IgnoreError();
#else
  loop.Post([]() -> weft::Future<> { co_return; }).IgnoreError();
#endif
}
