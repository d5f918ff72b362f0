// FreeBSD.

#include <sys/param.h>
// The others need that one first.
#include <pthread.h>
#include <pthread_np.h>
#include <sys/cpuset.h>
#include <time.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/backends/posix/errors.h"
#include "weft/backends/posix/os.h"

namespace weft::backend {

Traits posix::OsTraits() {
  return {.name = "posix",
          .max_name_bytes = MAXCOMLEN,
          .names_itself = true,
          .polls_cheaply = false};
}

absl::Status ApplyName(const NativeThread& thread, const std::string& name) {
  return posix::ErrorToStatus(pthread_setname_np(thread.handle, name.c_str()),
                              "pthread_setname_np");
}

// The nice value belongs to the process, and the scheduler keeps recomputing
// any priority that a time-sharing thread is given.
int PriorityForLevel(int level) { return level; }

absl::Status ApplyPriority(const NativeThread& /*thread*/, int priority) {
  if (priority == 0) return absl::OkStatus();
  return absl::UnimplementedError(
      "FreeBSD has no lasting priority for one time-sharing thread");
}

absl::StatusOr<int> ReadPriority(const NativeThread& /*thread*/) { return 0; }

bool CanUndoPriority(const NativeThread& /*thread*/, int /*from*/, int /*to*/) {
  return true;
}

absl::Status ApplyAffinity(const NativeThread& thread,
                           const std::vector<int>& cpus) {
  cpuset_t allowed;
  if (cpuset_getaffinity(CPU_LEVEL_CPUSET, CPU_WHICH_PID, -1, sizeof(allowed),
                         &allowed) != 0) {
    return posix::ErrorToStatus(errno, "cpuset_getaffinity");
  }
  cpuset_t wanted;
  CPU_ZERO(&wanted);
  for (const int cpu : cpus) {
    if (cpu < 0 || cpu >= CPU_SETSIZE || !CPU_ISSET(cpu, &allowed)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the process may not use CPU ", cpu));
    }
    CPU_SET(cpu, &wanted);
  }
  return posix::ErrorToStatus(
      pthread_setaffinity_np(thread.handle, sizeof(wanted), &wanted),
      "pthread_setaffinity_np");
}

absl::StatusOr<std::vector<int>> ReadAffinity(const NativeThread& thread) {
  cpuset_t mask;
  const int error = pthread_getaffinity_np(thread.handle, sizeof(mask), &mask);
  if (error != 0) return posix::ErrorToStatus(error, "pthread_getaffinity_np");
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

namespace posix {

uint64_t OsId(pthread_t thread) {
  // pthread_getthreadid_np answers only for the caller. A thread's CPU clock is
  // its id under two flag bits.
  clockid_t clock = 0;
  pthread_getcpuclockid(thread, &clock);
  return static_cast<uint32_t>(clock) & 0x3fffffff;
}

std::span<char> CurrentStack() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  void* bottom = nullptr;
  size_t size = 0;
  if (pthread_attr_get_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &size);
  }
  pthread_attr_destroy(&attributes);
  return {static_cast<char*>(bottom), size};
}

int CurrentCpuCount() {
  cpuset_t mask;
  if (pthread_getaffinity_np(pthread_self(), sizeof(mask), &mask) != 0) {
    return 1;
  }
  return CPU_COUNT(&mask);
}

void PresetPriority(pthread_attr_t& /*attributes*/, int /*priority*/) {}

int JoinWithin(pthread_t thread, absl::Duration timeout) {
  const timespec deadline = absl::ToTimespec(absl::Now() + timeout);
  return pthread_timedjoin_np(thread, nullptr, &deadline);
}

}  // namespace posix
}  // namespace weft::backend
