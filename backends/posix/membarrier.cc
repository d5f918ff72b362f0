// Linux's process-wide fence, since 4.14. A child of fork stays registered.

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "weft/backend.h"

namespace weft::backend {
namespace {

// From <linux/membarrier.h>, which not every toolchain has.
constexpr int kPrivateExpedited = 1 << 3;
constexpr int kRegisterPrivateExpedited = 1 << 4;

bool Membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

// At load, since registering takes milliseconds once there is a second thread. Until
// then the answer is no.
std::atomic<bool> is_available = Membarrier(kRegisterPrivateExpedited);

}  // namespace

bool CanFenceProcess() { return is_available; }

bool FenceProcess() {
  if (Membarrier(kPrivateExpedited)) return true;
  is_available = false;
  return false;
}

}  // namespace weft::backend
