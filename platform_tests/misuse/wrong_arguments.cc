// error: weft: the callable cannot take these arguments

#include "weft/thread.h"

void Use() {
  const auto body = [](int) {};
#ifdef WEFT_CONTROL
  weft::Spawn(body, 1).IgnoreError();
#else
  weft::Spawn(body, "one").IgnoreError();
#endif
}
