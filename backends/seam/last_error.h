// Optional: a per-thread error code beside errno, such as GetLastError's. By
// default the OS has none.

#ifndef WEFT_BACKENDS_SEAM_LAST_ERROR_H_
#define WEFT_BACKENDS_SEAM_LAST_ERROR_H_

#include <cstdint>

namespace weft::backend {

uint32_t GetLastOsError();
void SetLastOsError(uint32_t error);

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_LAST_ERROR_H_
