#include "weft/thread.h"

#include "absl/strings/string_view.h"
#include "weft/seam/caches.h"
#include "weft/seam/threads.h"
#include "weft/thread/observer.h"

namespace weft {

absl::string_view BackendName() { return backend::GetTraits().name; }

void TrimStackCache() {
  for (internal::ThreadObserver* const observer : internal::Observers()) {
    observer->OnTrim();
  }
  backend::TrimCaches();
}

}  // namespace weft
