#ifndef WEFT_CORE_STOP_FOREIGN_STOP_H_
#define WEFT_CORE_STOP_FOREIGN_STOP_H_

#include <stop_token>

#include "weft/thread/stop_state.h"

namespace weft::internal {

// Returns a new state that is stopped when `token` is, or throws. This is for a
// token whose own StopState, if it has one, the caller cannot find.
StopPtr WatchToken(const std::stop_token& token);

}  // namespace weft::internal

#endif  // WEFT_CORE_STOP_FOREIGN_STOP_H_
