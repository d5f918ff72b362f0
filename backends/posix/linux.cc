// Linux, with glibc or musl.

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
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
  bool Has(int cpu) const { return CPU_ISSET_S(cpu, sizeof(sets), sets); }
  void Add(int cpu) {
    if (cpu >= 0 && cpu < kMaxCpus) CPU_SET_S(cpu, sizeof(sets), sets);
  }

  cpu_set_t sets[kMaxCpus / CPU_SETSIZE] = {};
};

// Linux has a nice value only for each thread. We take the main thread's as the
// process's, less any change that was made to it through weft.
constinit std::atomic<int> main_thread_offset = 0;

// What ReadPriority gives under a policy that ignores nice values.
constexpr int kRealTime = -21;
constexpr int kIdle = 20;

pid_t Tid(const NativeThread& thread) {
  return static_cast<pid_t>(thread.os_id);
}

int ProcessNice() {
  return getpriority(PRIO_PROCESS, getpid()) - main_thread_offset;
}

// A thread's scheduling policy, which it inherits from its creator.
class Policy {
 public:
  // Asks the kernel: glibc's pthread_getschedparam remembers an old answer, and
  // musl's sched_getscheduler always fails.
  explicit Policy(const NativeThread& thread)
      : thread_(thread),
        value_(static_cast<int>(syscall(SYS_sched_getscheduler, Tid(thread)))) {
  }

  bool is_idle() const { return kind() == SCHED_IDLE; }
  bool uses_nice() const {
    return value_ < 0 || kind() == SCHED_OTHER || kind() == SCHED_BATCH;
  }

  // `kind` is a policy that takes no parameter.
  absl::Status ChangeTo(int kind) const {
    const sched_param none = {};
    // Only a privileged thread may clear this flag.
    const int flags = value_ & SCHED_RESET_ON_FORK;
    return posix::ErrorToStatus(
        pthread_setschedparam(thread_.handle, kind | flags, &none),
        "pthread_setschedparam");
  }

 private:
  int kind() const { return value_ & ~SCHED_RESET_ON_FORK; }

  const NativeThread& thread_;
  const int value_;
};

absl::Status SetNice(const NativeThread& thread, int nice) {
  const bool is_main = Tid(thread) == getpid();
  const int offset = is_main ? nice - ProcessNice() : 0;
  if (setpriority(PRIO_PROCESS, Tid(thread), nice) != 0) {
    return posix::ErrorToStatus(errno, "setpriority");
  }
  if (is_main) main_thread_offset = offset;
  return absl::OkStatus();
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

uint32_t CoarseTick() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<uint32_t>(now.tv_sec + now.tv_nsec);
}

std::chrono::steady_clock::time_point NowOrSoon() {
  // The coarse clock is less than two of the kernel's ticks behind.
  static constinit std::atomic<int64_t> lag = 0;
  timespec time;
  if (lag == 0 && clock_getres(CLOCK_MONOTONIC_COARSE, &time) == 0)
    lag = 2 * time.tv_nsec;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::steady_clock::time_point(
      std::chrono::seconds(time.tv_sec) +
      std::chrono::nanoseconds(time.tv_nsec + lag));
}

absl::Status ApplyName(const NativeThread& thread, const std::string& name) {
  const NoCancellation no_cancellation;
  return posix::ErrorToStatus(pthread_setname_np(thread.handle, name.c_str()),
                              "pthread_setname_np");
}

int PriorityForLevel(int level) {
  return std::clamp(ProcessNice() - 5 * level, -20, 19);
}

// A nice value does nothing under the idle and real-time policies, so the
// thread leaves those. The steps are ordered so that a refusal changes nothing.
absl::Status ApplyPriority(const NativeThread& thread, int priority) {
  const Policy policy(thread);
  if (policy.is_idle()) {
    absl::Status status = policy.ChangeTo(SCHED_OTHER);
    if (!status.ok()) return status;
    status = SetNice(thread, priority);
    if (!status.ok()) policy.ChangeTo(SCHED_IDLE).IgnoreError();
    return status;
  }
  const absl::Status status = SetNice(thread, priority);
  return !status.ok() || policy.uses_nice() ? status
                                            : policy.ChangeTo(SCHED_OTHER);
}

absl::StatusOr<int> ReadPriority(const NativeThread& thread) {
  if (const Policy policy(thread); !policy.uses_nice()) {
    return policy.is_idle() ? kIdle : kRealTime;
  }
  errno = 0;  // -1 is also a valid answer.
  const int nice = getpriority(PRIO_PROCESS, Tid(thread));
  if (errno != 0) return posix::ErrorToStatus(errno, "getpriority");
  return nice;
}

bool CanUndoPriority(const NativeThread& thread, int from, int to) {
  if (from == kRealTime || from == kIdle) return false;
  if (to <= from) return true;  // The way back only lowers the priority.
  rlimit limit;
  if (getrlimit(RLIMIT_NICE, &limit) == 0 &&
      limit.rlim_cur >= static_cast<rlim_t>(20 - from)) {
    return true;
  }
  // That leaves CAP_SYS_NICE. One held in a user namespace does not count, so
  // only trying can tell: raise the priority by one step, and lower it again.
  if (from == -20) return geteuid() == 0;
  if (setpriority(PRIO_PROCESS, Tid(thread), from - 1) != 0) return false;
  setpriority(PRIO_PROCESS, Tid(thread), from);
  return true;
}

absl::Status ApplyAffinity(const NativeThread& thread,
                           const std::vector<int>& cpus) {
  CpuMask wanted;
  for (const int cpu : cpus) wanted.Add(cpu);
  // The kernel drops the CPUs that the process may not use, and fails if that
  // leaves none.
  if (sched_setaffinity(Tid(thread), sizeof(wanted.sets), wanted.sets) != 0) {
    if (errno != EINVAL)
      return posix::ErrorToStatus(errno, "sched_setaffinity");
    return absl::InvalidArgumentError(
        absl::StrCat("the process may not use CPU ", cpus.front()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int>> ReadAffinity(const NativeThread& thread) {
  CpuMask mask;
  if (!mask.Read(Tid(thread))) {
    return posix::ErrorToStatus(errno, "sched_getaffinity");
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

std::span<char> CurrentStack() {
  const NoCancellation no_cancellation;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* bottom = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &bottom, &size);
  pthread_attr_destroy(&attributes);
  return {static_cast<char*>(bottom), size};
}

int CurrentCpuCount() {
  CpuMask mask;
  mask.Read(0);
  return mask.Count();
}

void PresetPriority(pthread_attr_t& /*attributes*/, int /*priority*/) {}

int JoinWithin(pthread_t thread, absl::Duration timeout) {
  if (timeout == absl::ZeroDuration()) {
    return pthread_tryjoin_np(thread, nullptr);
  }
#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 31)
  // This call ignores changes to the time of day, but TSan does not know it.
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
// The default is 50 µs, and zero would restore that.
void RemoveTimerSlack() { prctl(PR_SET_TIMERSLACK, 1UL); }

}  // namespace weft::backend
