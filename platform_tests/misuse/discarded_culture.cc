// error: nodiscard

#pragma GCC diagnostic error "-Wunused-result"
#pragma GCC diagnostic error "-Wunused-value"

#include "weft/culture.h"

void Use() {
#ifdef WEFT_CONTROL
  const weft::ScopedCulture scope{weft::Culture()};
#else
  weft::ScopedCulture{weft::Culture()};
#endif
}
