// The CPU quota that Linux's control groups give a container or a service.

#ifndef WEFT_BACKENDS_POSIX_CGROUP_H_
#define WEFT_BACKENDS_POSIX_CGROUP_H_

#include <string>

namespace weft::backend::posix {

// `cpus`, or fewer if the process's cgroup or any above it has a quota, which
// is rounded up. It reads v1 and v2. `root` is put before every path, for
// tests.
int CapByCgroups(int cpus, const std::string& root = "");

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_CGROUP_H_
