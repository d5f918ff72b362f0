// error: pass references with std::ref

#include <functional>

#include "weft/thread.h"

void Use(int& count) {
  const auto body = [](int& value) { ++value; };
#ifdef WEFT_CONTROL
  weft::Spawn(body, std::ref(count)).IgnoreError();
#else
  weft::Spawn(body, count).IgnoreError();
#endif
}
