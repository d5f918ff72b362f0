// Linux, with glibc or musl.

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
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
#include "weft/backends/posix/os.h"
#include "weft/backends/posix/process.h"

namespace weft::backend {
namespace {

// cpu_set_t stops at 1,024 CPUs; this is the most that a kernel is built for.
constexpr int kMaxCpus = 8192;

struct CpuMask {
  // Returns false and sets errno on failure. Zero means the caller.
  bool Read(pid_t thread) {
    return sched_getaffinity(thread, sizeof(sets), sets) == 0;
  }
  int Count() const { return CPU_COUNT_S(sizeof(sets), sets); }
  bool Has(int cpu) const {
    return cpu >= 0 && cpu < kMaxCpus && CPU_ISSET_S(cpu, sizeof(sets), sets);
  }
  void Add(int cpu) { CPU_SET_S(cpu, sizeof(sets), sets); }

  cpu_set_t sets[kMaxCpus / CPU_SETSIZE] = {};
};

CpuMask MaskOf(pid_t thread) {
  CpuMask mask;
  mask.Read(thread);
  return mask;
}

// Linux has masks only for threads. The process's is the one it started with,
// which pinning the main thread must not shrink.
const CpuMask& InitialMask() {
  static const CpuMask mask = MaskOf(0);
  return mask;
}
[[maybe_unused]] const CpuMask& read_at_load = InitialMask();

// Likewise the process's nice value is the main thread's, less what we added.
constinit std::atomic<int> main_thread_offset = 0;

pid_t Tid(const NativeThread& thread) {
  return static_cast<pid_t>(thread.os_id);
}

int ProcessNice() {
  return getpriority(PRIO_PROCESS, getpid()) - main_thread_offset;
}

}  // namespace

Traits posix::OsTraits() {
  // Naming another thread goes through procfs, which is slow and may be absent.
  return {.name = "posix",
          .max_name_bytes = 15,
          .names_itself = true,
          .polls_cheaply = true,
          .sleeps_briefly = true};
}

absl::Status ApplyName(const NativeThread& thread, const std::string& name) {
  const NoCancellation no_cancellation;
  return absl::ErrnoToStatus(pthread_setname_np(thread.handle, name.c_str()),
                             "pthread_setname_np");
}

int PriorityForLevel(int level) {
  return std::clamp(ProcessNice() - 5 * level, -20, 19);
}

absl::Status ApplyPriority(const NativeThread& thread, int priority) {
  const bool is_main = Tid(thread) == getpid();
  const int offset = is_main ? priority - ProcessNice() : 0;
  if (setpriority(PRIO_PROCESS, Tid(thread), priority) != 0) {
    return absl::ErrnoToStatus(errno, "setpriority");
  }
  if (is_main) main_thread_offset = offset;
  return absl::OkStatus();
}

absl::StatusOr<int> ReadPriority(const NativeThread& thread) {
  errno = 0;  // -1 is also a valid answer.
  const int nice = getpriority(PRIO_PROCESS, Tid(thread));
  if (errno != 0) return absl::ErrnoToStatus(errno, "getpriority");
  return nice;
}

bool CanUndoPriority(const NativeThread& thread, int from, int to) {
  if (to <= from) return true;  // Growing nicer is always allowed.
  rlimit limit;
  if (getrlimit(RLIMIT_NICE, &limit) == 0 &&
      limit.rlim_cur >= static_cast<rlim_t>(20 - from)) {
    return true;
  }
  // That leaves a capability, which only trying can prove: those held in a user
  // namespace do not count. Step to where we can surely come back from.
  if (from == -20) return geteuid() == 0;
  if (setpriority(PRIO_PROCESS, Tid(thread), from - 1) != 0) return false;
  setpriority(PRIO_PROCESS, Tid(thread), from);
  return true;
}

absl::Status ApplyAffinity(const NativeThread& thread,
                           const std::vector<int>& cpus) {
  CpuMask wanted;
  for (const int cpu : cpus) {
    // The process may also have been given more CPUs since it started.
    if (!InitialMask().Has(cpu) && !MaskOf(getpid()).Has(cpu) &&
        !MaskOf(0).Has(cpu)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the process may not use CPU ", cpu));
    }
    wanted.Add(cpu);
  }
  if (sched_setaffinity(Tid(thread), sizeof(wanted.sets), wanted.sets) != 0) {
    return absl::ErrnoToStatus(errno, "sched_setaffinity");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int>> ReadAffinity(const NativeThread& thread) {
  CpuMask mask;
  if (!mask.Read(Tid(thread))) {
    return absl::ErrnoToStatus(errno, "sched_getaffinity");
  }
  std::vector<int> cpus;
  for (int cpu = 0, left = mask.Count(); left > 0; ++cpu) {
    if (!mask.Has(cpu)) continue;
    cpus.push_back(cpu);
    --left;
  }
  return cpus;
}

namespace posix {

uint64_t OsId(pthread_t thread) {
  // The kernel's ABI spells a thread's CPU clock as ~tid << 3 | flags. Reading
  // it needs no system call, and no wait for the thread to start running.
  clockid_t clock = 0;
  pthread_getcpuclockid(thread, &clock);
  return ~(int64_t{clock} >> 3);
}

size_t CurrentStackSize() {
  const NoCancellation no_cancellation;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  size_t size = 0;
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return size;
}

int CurrentCpuCount() { return MaskOf(0).Count(); }

void PresetPriority(pthread_attr_t& /*attributes*/, int /*priority*/) {}

int JoinWithin(pthread_t thread, absl::Duration timeout) {
  if (timeout == absl::ZeroDuration()) {
    return pthread_tryjoin_np(thread, nullptr);
  }
#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 31)
  // Setting the time of day does not move this one, but TSan cannot see it.
  if (!GetProcess().is_checked) {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const timespec deadline =
        absl::ToTimespec(absl::DurationFromTimespec(now) + timeout);
    return pthread_clockjoin_np(thread, nullptr, CLOCK_MONOTONIC, &deadline);
  }
#endif
#endif
  const timespec deadline = absl::ToTimespec(absl::Now() + timeout);
  return pthread_timedjoin_np(thread, nullptr, &deadline);
}

}  // namespace posix
}  // namespace weft::backend
