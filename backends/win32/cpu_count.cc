// How many CPUs the caller can use, across processor groups and within a job.

#include "weft/seam/cpu_count.h"

#include <algorithm>

#include "weft/backends/win32/flavour.h"

namespace weft::backend {

int UsableCpus(int in_affinity) {
  const auto in_machine =
      static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
  // An affinity shows only one group. A thread that has all of that group has
  // not been pinned.
  PROCESSOR_NUMBER current = {};
  GetCurrentProcessorNumberEx(&current);
  const auto in_group =
      static_cast<int>(GetActiveProcessorCount(current.Group));
  const int cpus = in_affinity == in_group ? in_machine : in_affinity;

  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION job = {};
  if (!QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation,
                                 &job, sizeof(job), nullptr) ||
      (job.ControlFlags & JOB_OBJECT_CPU_RATE_CONTROL_ENABLE) == 0) {
    return cpus;
  }
  // Rates are in ten-thousandths of the machine. Older headers lack the range
  // of rates, whose maximum shares its place with the hard cap's upper half.
  constexpr DWORD kMinMaxRate = 0x10;
  int rate = 10'000;
  if (job.ControlFlags & JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP) {
    rate = static_cast<int>(job.CpuRate);
  } else if (job.ControlFlags & kMinMaxRate) {
    rate = HIWORD(job.CpuRate);
  }
  return std::min(cpus, (rate * in_machine + 9'999) / 10'000);
}

}  // namespace weft::backend
