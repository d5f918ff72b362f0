// macOS.

#include <libproc.h>
#include <mach/mach.h>
#include <pthread.h>
#include <pthread/qos.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/backends/posix/errors.h"
#include "weft/backends/posix/os.h"

namespace weft::backend {
namespace {

absl::Duration ToDuration(time_value_t time) {
  return absl::Seconds(time.seconds) + absl::Microseconds(time.microseconds);
}

}  // namespace

Traits posix::OsTraits() {
  return {.name = "posix",
          .max_name_bytes = 63,
          .names_itself = true,
          .polls_cheaply = false};
}

absl::Status ApplyName(const NativeThread& thread, const std::string& name) {
  if (!IsCurrentThread(thread)) {
    return absl::UnimplementedError("on macOS a thread can only name itself");
  }
  const int result = pthread_setname_np(name.c_str());
  return posix::ErrorToStatus(result == -1 ? errno : result,
                              "pthread_setname_np");
}

// Quality of service alone: any other scheduling call opts a thread out of it.
int PriorityForLevel(int level) {
  constexpr qos_class_t kClasses[] = {
      QOS_CLASS_BACKGROUND, QOS_CLASS_UTILITY, QOS_CLASS_DEFAULT,
      QOS_CLASS_USER_INITIATED, QOS_CLASS_USER_INTERACTIVE};
  return static_cast<int>(kClasses[level + 2]);
}

absl::Status ApplyPriority(const NativeThread& thread, int priority) {
  if (IsCurrentThread(thread)) {
    return posix::ErrorToStatus(
        pthread_set_qos_class_self_np(static_cast<qos_class_t>(priority), 0),
        "pthread_set_qos_class_self_np");
  }
  if (ReadPriority(thread).value_or(-1) == priority) return absl::OkStatus();
  return absl::UnimplementedError(
      "on macOS a running thread can only change its own priority");
}

absl::StatusOr<int> ReadPriority(const NativeThread& thread) {
  qos_class_t qos = QOS_CLASS_UNSPECIFIED;
  const int error = pthread_get_qos_class_np(thread.handle, &qos, nullptr);
  if (error != 0)
    return posix::ErrorToStatus(error, "pthread_get_qos_class_np");
  return static_cast<int>(qos == QOS_CLASS_UNSPECIFIED ? QOS_CLASS_DEFAULT
                                                       : qos);
}

bool CanUndoPriority(const NativeThread& /*thread*/, int /*from*/, int /*to*/) {
  return true;
}

absl::Status ApplyAffinity(const NativeThread& /*thread*/,
                           const std::vector<int>& /*cpus*/) {
  return absl::UnimplementedError("macOS cannot pin a thread");
}

absl::StatusOr<std::vector<int>> ReadAffinity(const NativeThread& /*thread*/) {
  std::vector<int> cpus(posix::CurrentCpuCount());
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

absl::Duration ReadCpuTime(const NativeThread& thread) {
  thread_basic_info_data_t info;
  mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
  if (thread_info(pthread_mach_thread_np(thread.handle), THREAD_BASIC_INFO,
                  reinterpret_cast<thread_info_t>(&info),
                  &count) != KERN_SUCCESS) {
    return absl::ZeroDuration();
  }
  return ToDuration(info.user_time) + ToDuration(info.system_time);
}

namespace posix {

uint64_t OsId(pthread_t thread) {
  uint64_t id = 0;
  pthread_threadid_np(thread, &id);
  return id;
}

std::span<char> CurrentStack() {
  const size_t size = pthread_get_stacksize_np(pthread_self());
  return {static_cast<char*>(pthread_get_stackaddr_np(pthread_self())) - size,
          size};
}

int CurrentCpuCount() {
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

void PresetPriority(pthread_attr_t& attributes, int priority) {
  pthread_attr_set_qos_class_np(&attributes, static_cast<qos_class_t>(priority),
                                0);
}

// There is no timed join, so poll. The caller asks again if time is left.
int JoinWithin(pthread_t thread, absl::Duration timeout) {
  // By id, which unlike the name of a Mach port is never reused.
  proc_threadinfo info;
  if (proc_pidinfo(getpid(), PROC_PIDTHREADID64INFO, OsId(thread), &info,
                   sizeof(info)) <= 0) {
    // A sandbox can refuse to answer. A thread stops taking signals as it
    // begins to exit, so the join then waits for its key destructors at most.
    const bool has_exited = errno == ESRCH || pthread_kill(thread, 0) == ESRCH;
    if (has_exited) return pthread_join(thread, nullptr);
  }
  absl::SleepFor(std::min(timeout, absl::Milliseconds(1)));
  return ETIMEDOUT;
}

}  // namespace posix
}  // namespace weft::backend
