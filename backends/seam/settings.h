// Required: the name, priority, affinity and CPU time of a thread that has not
// yet returned from Finish. A backend that lacks one gives kUnimplemented.

#ifndef WEFT_BACKENDS_SEAM_SETTINGS_H_
#define WEFT_BACKENDS_SEAM_SETTINGS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weft/seam/threads.h"

namespace weft::backend {

// `name` is valid UTF-8 of at most Traits::max_name_bytes.
absl::Status ApplyName(const NativeThread& thread, const std::string& name);

// Priorities are the OS's own numbers. `level` runs from -2 (lowest) to 2.
int PriorityForLevel(int level);
absl::Status ApplyPriority(const NativeThread& thread, int priority);
absl::StatusOr<int> ReadPriority(const NativeThread& thread);
// Whether `thread`, which has priority `from`, could come back from `to`.
bool CanUndoPriority(const NativeThread& thread, int from, int to);

// `cpus` is ascending and not empty. The OS may leave some of them out, so the
// core reads the affinity back.
absl::Status ApplyAffinity(const NativeThread& thread,
                           const std::vector<int>& cpus);
absl::StatusOr<std::vector<int>> ReadAffinity(const NativeThread& thread);

absl::Duration ReadCpuTime(const NativeThread& thread);

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_SETTINGS_H_
