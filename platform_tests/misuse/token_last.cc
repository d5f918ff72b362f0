// error: weft: std::stop_token must be the callable's first

#include <stop_token>

#include "weft/thread.h"

void Use() {
#ifdef WEFT_CONTROL
  const auto body = [](std::stop_token, int) {};
  weft::Spawn(body, 1).IgnoreError();
#else
  const auto body = [](int, std::stop_token) {};
  weft::Spawn(body, 1).IgnoreError();
#endif
}
