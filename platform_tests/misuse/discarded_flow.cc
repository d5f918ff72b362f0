// error: nodiscard

#pragma GCC diagnostic error "-Wunused-result"
#pragma GCC diagnostic error "-Wunused-value"

#include "weft/context.h"

void Use() {
#ifdef WEFT_CONTROL
  const weft::SuppressFlow scope{};
#else
  weft::SuppressFlow{};
#endif
}
