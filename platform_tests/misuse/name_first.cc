// error: a thread's name goes in its options

#include "weft/thread.h"

void Use() {
  const auto body = [] {};
#ifdef WEFT_CONTROL
  weft::Spawn({.name = "io"}, body).IgnoreError();
#else
  weft::Spawn("io", body).IgnoreError();
#endif
}
