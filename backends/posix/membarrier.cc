// Linux's process-wide fence, since 4.14. A child of fork stays registered.

#include <sys/syscall.h>
#include <unistd.h>

#include "weft/backend.h"

namespace weft::backend {
namespace {

// From <linux/membarrier.h>, which not every toolchain has.
constexpr int kPrivateExpedited = 1 << 3;
constexpr int kRegisterPrivateExpedited = 1 << 4;

bool Membarrier(int command) {
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

// At load, since it takes milliseconds once there is a second thread. Without
// it, each fence fails.
[[maybe_unused]] const bool is_registered =
    Membarrier(kRegisterPrivateExpedited);

}  // namespace

bool FenceProcess() { return Membarrier(kPrivateExpedited); }

}  // namespace weft::backend
