#include "weft/base/copy_mark.h"

#include "absl/log/absl_log.h"

namespace weft::internal {

void CopyMark::Fail(const char* type) {
  ABSL_LOG(FATAL) << "weft: this process has two copies of weft, and a " << type
                  << " that one made is being used by the other; see \"Shared "
                     "libraries\" in weft's guide";
}

}  // namespace weft::internal
