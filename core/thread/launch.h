// The parts of starting a thread that are not templates.

#ifndef WEFT_CORE_THREAD_LAUNCH_H_
#define WEFT_CORE_THREAD_LAUNCH_H_

#include <source_location>

#include "absl/status/status.h"
#include "weft/binding/outcome.h"
#include "weft/options.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

template <typename R>
using StateWith = WithOutcome<ThreadState, R>;

// Starts `state`, which is null if there was no memory for it.
absl::Status Launch(ThreadState* state, Options& options,
                    std::source_location where);

// kFailedPrecondition for `call`.
absl::Status NotJoinableError(const char* call);
absl::Status SecondStartError();

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_LAUNCH_H_
