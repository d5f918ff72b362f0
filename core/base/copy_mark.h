// A host and its plug-ins may each link a copy of weft. Each copy has its own
// tables, in which another copy's object would find a stranger's data.

#ifndef WEFT_CORE_BASE_COPY_MARK_H_
#define WEFT_CORE_BASE_COPY_MARK_H_

#include "absl/base/optimization.h"

namespace weft::internal {

// Remembers which copy made an object. `global` is the address of a global of
// the feature that the object belongs to, since a copy may hold only some.
class CopyMark {
 public:
  constexpr explicit CopyMark(const void* global) : global_(global) {}

  // Ends the process unless the caller's copy made the object, a `type`.
  void Check(const void* global, const char* type) const {
    if (ABSL_PREDICT_FALSE(global != global_)) Fail(type);
  }

 private:
  [[noreturn]] static void Fail(const char* type);

  const void* global_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_BASE_COPY_MARK_H_
