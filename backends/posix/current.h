#ifndef WEFT_BACKENDS_POSIX_CURRENT_H_
#define WEFT_BACKENDS_POSIX_CURRENT_H_

#include "absl/status/status.h"
#include "weft/backend.h"

namespace weft::backend::posix {

// Prepares for calls from exiting threads. Must succeed before ThreadMain runs.
absl::Status WatchThreadExits();

// The start routine of every thread; its argument is the NativeThread.
void* ThreadMain(void* argument);

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_CURRENT_H_
