// error: weft: the number of arguments differs

#include "weft/thread.h"

void Use() {
  const auto body = [](int) {};
#ifdef WEFT_CONTROL
  weft::Spawn(body, 1).IgnoreError();
#else
  weft::Spawn(body).IgnoreError();
#endif
}
