#include "weft/backends/posix/memory_limits.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/capability.h>
#include <sys/syscall.h>
#endif

#include <atomic>
#include <cstddef>

#include "weft/seam/cancellation.h"

namespace weft::backend::posix {
namespace {

bool OvercommitIsStrict() {
  static constinit std::atomic<char> known_mode = 0;
  if (known_mode == 0) {
    const NoCancellation no_cancellation;
    const int file =
        open("/proc/sys/vm/overcommit_memory", O_RDONLY | O_CLOEXEC);
    char mode = 0;
    known_mode = file >= 0 && read(file, &mode, 1) == 1 ? mode : '0';
    if (file >= 0) close(file);
  }
  return known_mode == '2';
}

bool IsLimited(int resource) {
  rlimit limit;
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

// One capability lifts the limit on locked memory, and the other can raise it.
bool MayExceedLockLimit() {
#ifdef __linux__
  __user_cap_header_struct caller = {_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
  return syscall(SYS_capget, &caller, sets) != 0 ||
         (sets[0].permitted & (1U << CAP_IPC_LOCK | 1U << CAP_SYS_RESOURCE));
#else
  return geteuid() == 0;
#endif
}

}  // namespace

bool AddressSpaceIsScarce() {
  return sizeof(void*) < 8 || OvercommitIsStrict() || IsLimited(RLIMIT_AS) ||
         IsLimited(RLIMIT_DATA);
}

bool MayLockMoreThan(size_t bytes) {
  // The hard limit, since a program raises the soft one just before it locks.
  rlimit limit;
  return getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
         limit.rlim_max > static_cast<rlim_t>(bytes) || MayExceedLockLimit();
}

}  // namespace weft::backend::posix
