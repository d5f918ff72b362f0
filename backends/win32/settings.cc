// Names, priorities, affinity and CPU time on Windows.

#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/backend.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend {
namespace {

// CPU n is bit n % 64 of processor group n / 64.
constexpr int kGroupSize = 64;

// The CPUs of `group` that the process may use.
uint64_t AllowedMask(int group) {
  const int groups = GetActiveProcessorGroupCount();
  if (group >= groups) return 0;
  DWORD_PTR process = 0;
  DWORD_PTR system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process, &system);
  // With several groups the OS has the last word, when the mask is set.
  return groups == 1 ? process : ~uint64_t{0};
}

absl::Duration ToDuration(FILETIME time) {
  return absl::Nanoseconds(100) *
         (int64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime);
}

}  // namespace

absl::Status ApplyName(const NativeThread& thread, const std::string& name) {
  const auto describe = win32::set_thread_description.load();
  // Before Windows 10 1607 the longest name that the OS takes is empty.
  if (describe == nullptr) return absl::OkStatus();
  std::wstring wide(name.size() + 1, L'\0');
  MultiByteToWideChar(CP_UTF8, 0, name.c_str(), -1, wide.data(),
                      static_cast<int>(wide.size()));
  const HRESULT result = describe(thread.handle, wide.c_str());
  if (SUCCEEDED(result)) return absl::OkStatus();
  return absl::UnknownError(
      absl::StrCat("SetThreadDescription: HRESULT 0x", absl::Hex(result)));
}

// THREAD_PRIORITY_LOWEST to THREAD_PRIORITY_HIGHEST are -2 to 2.
int PriorityForLevel(int level) { return level; }

absl::Status ApplyPriority(const NativeThread& thread, int priority) {
  if (SetThreadPriority(thread.handle, priority)) return absl::OkStatus();
  return win32::ErrorToStatus(GetLastError(), "SetThreadPriority");
}

absl::StatusOr<int> ReadPriority(const NativeThread& thread) {
  const int priority = GetThreadPriority(thread.handle);
  if (priority != THREAD_PRIORITY_ERROR_RETURN) return priority;
  return win32::ErrorToStatus(GetLastError(), "GetThreadPriority");
}

bool CanUndoPriority(const NativeThread& /*thread*/, int /*from*/, int /*to*/) {
  return true;
}

absl::Status ApplyAffinity(const NativeThread& thread,
                           const std::vector<int>& cpus) {
  const int group = cpus.front() / kGroupSize;
  const uint64_t allowed = cpus.front() < 0 ? 0 : AllowedMask(group);
  GROUP_AFFINITY affinity = {};
  affinity.Group = static_cast<WORD>(group);
  for (const int cpu : cpus) {
    const uint64_t bit = uint64_t{1} << static_cast<unsigned>(cpu) % kGroupSize;
    if ((allowed & bit) == 0 || cpu / kGroupSize != group) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the process may not use CPU ", cpu,
          cpu / kGroupSize == group ? "" : " with one of another group"));
    }
    affinity.Mask |= static_cast<KAFFINITY>(bit);
  }
  if (SetThreadGroupAffinity(thread.handle, &affinity, nullptr)) {
    return absl::OkStatus();
  }
  return win32::ErrorToStatus(GetLastError(), "SetThreadGroupAffinity");
}

absl::StatusOr<std::vector<int>> ReadAffinity(const NativeThread& thread) {
  GROUP_AFFINITY affinity = {};
  if (!GetThreadGroupAffinity(thread.handle, &affinity)) {
    return win32::ErrorToStatus(GetLastError(), "GetThreadGroupAffinity");
  }
  std::vector<int> cpus;
  for (uint64_t mask = affinity.Mask; mask != 0; mask &= mask - 1) {
    cpus.push_back(affinity.Group * kGroupSize + std::countr_zero(mask));
  }
  return cpus;
}

absl::Duration ReadCpuTime(const NativeThread& thread) {
  FILETIME creation;
  FILETIME exit;
  FILETIME kernel = {};
  FILETIME user = {};
  GetThreadTimes(thread.handle, &creation, &exit, &kernel, &user);
  return ToDuration(kernel) + ToDuration(user);
}

uint32_t CoarseTick() { return GetTickCount(); }

std::chrono::steady_clock::time_point NowOrSoon() {
  return std::chrono::steady_clock::now();
}

bool MaySpin() {
  // The process's CPUs, asked once: a call costs more than a spin saves.
  static constinit std::atomic<int> cpus = 0;
  if (cpus == 0) cpus = std::popcount(AllowedMask(0));
  return cpus > 1;
}

}  // namespace weft::backend
