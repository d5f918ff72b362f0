// //core/thread:with_faults calls these in place of the seam's.

#include "weft/test/faults.h"

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "weft/backend.h"
#include "weft/test/os.h"

namespace weft {
namespace {

std::atomic<uint64_t> victim = 0;
std::atomic<int> until_failure = -1;
std::atomic<const char*> failed_call = nullptr;

template <typename Function, typename... Args>
auto CallOrFail(const char* name, Function function, Args&... args)
    -> decltype(function(args...)) {
  if (victim == 0 || victim != test::OsThreadId() || until_failure-- != 0) {
    return function(args...);
  }
  failed_call = name;
  return absl::ResourceExhaustedError(absl::StrCat(name, ": injected"));
}

}  // namespace

void test::FailSeamCallAfter(int count) {
  until_failure = count;
  victim = count >= 0 ? OsThreadId() : 0;
  if (count >= 0) failed_call = nullptr;
}

const char* test::FailedSeamCall() { return failed_call; }

namespace backend {

absl::Status StartThreadOrFail(NativeThread& thread,
                               const StartRequest& request) {
  return CallOrFail("StartThread", StartThread, thread, request);
}

absl::Status AdoptThreadOrFail(NativeThread& thread) {
  return CallOrFail("AdoptThread", AdoptThread, thread);
}

absl::Status ApplyNameOrFail(const NativeThread& thread,
                             const std::string& name) {
  return CallOrFail("ApplyName", ApplyName, thread, name);
}

absl::Status ApplyPriorityOrFail(const NativeThread& thread, int priority) {
  return CallOrFail("ApplyPriority", ApplyPriority, thread, priority);
}

absl::StatusOr<int> ReadPriorityOrFail(const NativeThread& thread) {
  return CallOrFail("ReadPriority", ReadPriority, thread);
}

absl::Status ApplyAffinityOrFail(const NativeThread& thread,
                                 const std::vector<int>& cpus) {
  return CallOrFail("ApplyAffinity", ApplyAffinity, thread, cpus);
}

absl::StatusOr<std::vector<int>> ReadAffinityOrFail(
    const NativeThread& thread) {
  return CallOrFail("ReadAffinity", ReadAffinity, thread);
}

}  // namespace backend
}  // namespace weft
