#include "weft/thread.h"

#include <source_location>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "weft/backend.h"
#include "weft/options.h"
#include "weft/thread/foreground_ticket.h"
#include "weft/thread/launch.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace internal {

absl::Status Launch(ThreadState* state, Options& options,
                    std::source_location where) {
  if (state != nullptr) return state->Start(options, where);
  return absl::ResourceExhaustedError(absl::StrCat(
      "weft: thread \"", options.name, "\": no memory for its state"));
}

absl::Status NotJoinableError(const char* call) {
  return absl::FailedPreconditionError(absl::StrCat(
      "weft: ", call, ": the Thread is empty, joined or detached"));
}

absl::Status SecondStartError() {
  return absl::FailedPreconditionError(
      "weft: Start: the UnstartedThread has been started already");
}

}  // namespace internal

absl::string_view BackendName() { return backend::GetTraits().name; }

void TrimStackCache() {
  internal::ForegroundTicket::Sweep();
  backend::TrimCaches();
}

}  // namespace weft
