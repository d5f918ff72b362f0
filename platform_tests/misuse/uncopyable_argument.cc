// error: weft: the callable and its arguments are copied

#include <memory>
#include <utility>

#include "weft/thread.h"

void Use(std::unique_ptr<int> value) {
  const auto body = [](std::unique_ptr<int>) {};
#ifdef WEFT_CONTROL
  weft::Spawn(body, std::move(value)).IgnoreError();
#else
  weft::Spawn(body, value).IgnoreError();
#endif
}
