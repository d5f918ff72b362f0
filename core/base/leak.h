#ifndef WEFT_CORE_BASE_LEAK_H_
#define WEFT_CORE_BASE_LEAK_H_

#include <utility>

#include "absl/debugging/leak_check.h"

namespace weft::internal {

// Keeps what `pointer` owns from ever being destroyed, and tells leak checkers
// that this is on purpose.
template <typename SmartPointer>
void Leak(SmartPointer pointer) {
  absl::IgnoreLeak(new SmartPointer(std::move(pointer)));
}

}  // namespace weft::internal

#endif  // WEFT_CORE_BASE_LEAK_H_
