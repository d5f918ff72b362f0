// Walking a stack by the tables that each module has.

#ifndef WEFT_BACKENDS_WIN32_UNWIND_H_
#define WEFT_BACKENDS_WIN32_UNWIND_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/backends/win32/flavour.h"

namespace weft::backend::win32 {

// Writes the stack from `context` on, and returns how many frames that is. It
// may take a lock, so no thread may be suspended. It stops at memory that
// cannot be read, as when a module has just been unloaded. Only on x64 does it
// find any.
size_t Unwind(const CONTEXT& context, std::span<uintptr_t> frames);

}  // namespace weft::backend::win32

#endif  // WEFT_BACKENDS_WIN32_UNWIND_H_
