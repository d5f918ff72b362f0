// error: nodiscard

#pragma GCC diagnostic error "-Wunused-result"
#pragma GCC diagnostic error "-Wunused-value"

#include "weft/main_scope.h"

void Use() {
#ifdef WEFT_CONTROL
  const weft::MainScope scope{};
#else
  weft::MainScope{};
#endif
}
