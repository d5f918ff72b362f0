#ifndef WEFT_BACKENDS_POSIX_CURRENT_H_
#define WEFT_BACKENDS_POSIX_CURRENT_H_

#include <atomic>

#include "absl/status/status.h"
#include "weft/backend.h"

namespace weft::backend::posix {

// What NativeThread::backend_data points to, unless that is null. Set it before
// the thread is created. The thread calls on_entry before any other code and
// on_departure after it, if they are set.
struct ThreadEnds {
  void (*on_entry)(ThreadEnds& ends) = nullptr;
  void (*on_departure)(ThreadEnds& ends) = nullptr;
};

// Prepares for calls from exiting threads. Must succeed before ThreadMain runs.
absl::Status WatchThreadExits();

// The start routine of every thread; its argument is the NativeThread.
void* ThreadMain(void* argument);

// A signal that `block_signals` leaves open. It is zero unless the program
// links dumps.
extern constinit std::atomic<int> spared_signal;

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_CURRENT_H_
