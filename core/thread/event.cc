#include "weft/thread/event.h"

#include <condition_variable>
#include <mutex>

#include "absl/time/time.h"
#include "weft/thread/spin.h"

namespace weft::internal {
namespace {

// On the waiter's stack.
struct Sleeper {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_woken = false;
};

}  // namespace

void Event::Wake(void* sleeper) {
  Sleeper& waiter = *static_cast<Sleeper*>(sleeper);
  // Notified under the lock, since the waiter is gone as soon as it has that.
  const std::lock_guard lock(waiter.mutex);
  waiter.is_woken = true;
  waiter.changed.notify_one();
}

bool Event::WaitFor(absl::Duration timeout) {
  if (timeout <= absl::ZeroDuration()) return is_set();
  if (SpinUntil([this] { return is_set(); })) return true;

  Sleeper sleeper;
  void* expected = nullptr;
  if (!state_.compare_exchange_strong(expected, &sleeper)) return true;
  std::unique_lock lock(sleeper.mutex);
  const auto is_woken = [&] { return sleeper.is_woken; };
  if (Await(sleeper.changed, lock, is_woken, timeout)) return true;

  expected = &sleeper;
  if (state_.compare_exchange_strong(expected, nullptr)) return false;
  // Set has just taken our address, and is about to use it.
  return Await(sleeper.changed, lock, is_woken);
}

}  // namespace weft::internal
