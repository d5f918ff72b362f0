#include "weft/thread/event.h"

#include <cstdint>

#include "absl/time/time.h"
#include "weft/thread/parker.h"
#include "weft/thread/spin.h"

namespace weft::internal {

void Event::Wake(void* waiter, void** subscriber) {
  if (reinterpret_cast<uintptr_t>(waiter) % 2 == 0) {
    static_cast<Parker*>(waiter)->UnparkForGood();
  } else if (subscriber != nullptr) {
    *subscriber = static_cast<char*>(waiter) - 1;
  }
}

bool Event::WaitFor(absl::Duration timeout) {
  if (timeout <= absl::ZeroDuration()) return is_set();
  if (SpinUntil([this] { return is_set(); })) return true;

  Parker parker;
  void* expected = nullptr;
  if (!state_.compare_exchange_strong(expected, &parker)) return true;
  if (parker.Park(timeout)) return true;

  expected = &parker;
  if (state_.compare_exchange_strong(expected, nullptr)) return false;
  return parker.Park();  // Set has just taken its address, and will use it.
}

}  // namespace weft::internal
