// All that the core knows of MainScope.

#ifndef WEFT_CORE_THREAD_FOREGROUND_TICKET_H_
#define WEFT_CORE_THREAD_FOREGROUND_TICKET_H_

#include <atomic>

namespace weft::internal {

class ThreadState;

// Makes the MainScope wait for one thread.
class ForegroundTicket {
 public:
  // Returns null if no MainScope is alive. Unset until there has been one.
  using Issuer = ForegroundTicket* (*)(ThreadState& thread);
  static std::atomic<Issuer> issuer;
  // Lets go of foreground threads that have exited. Set along with `issuer`.
  static std::atomic<void (*)()> sweeper;
  static void Sweep() {
    if (void (*const sweep)() = sweeper) sweep();
  }

  // The thread goes to the background or, if `has_finished`, is about to exit.
  virtual void Return(bool has_finished) = 0;

 protected:
  ~ForegroundTicket() = default;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_FOREGROUND_TICKET_H_
