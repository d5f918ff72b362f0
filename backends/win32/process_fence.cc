#include "weft/backend.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend {
namespace {

// Wine 8's FlushProcessWriteBuffers does nothing, and does not say so. We ask
// at load, since that takes the loader's lock. Until then the answer is no.
const bool is_real_windows = GetProcAddress(GetModuleHandleW(L"ntdll.dll"),
                                            "wine_get_version") == nullptr;

}  // namespace

bool FenceProcess() {
  if (is_real_windows) FlushProcessWriteBuffers();
  return is_real_windows;
}

}  // namespace weft::backend
