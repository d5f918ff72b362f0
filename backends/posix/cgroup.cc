#include "weft/backends/posix/cgroup.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "weft/seam/cancellation.h"
#include "weft/seam/cpu_count.h"

namespace weft::backend {
namespace posix {
namespace {

enum class Version { kOne, kTwo };

bool ListsCpu(absl::string_view controllers) {
  return absl::c_linear_search(absl::StrSplit(controllers, ','), "cpu");
}

// The process's group, from a line such as `4:cpu,cpuacct:/a/b` or `0::/a/b`.
std::optional<std::string> FindGroup(const std::string& root, Version version) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 &&
        (version == Version::kOne ? ListsCpu(fields[1]) : fields[1].empty())) {
      return fields[2];
    }
  }
  return std::nullopt;
}

// A path as mountinfo writes it, without a trailing slash.
std::string MountPath(absl::string_view field) {
  return absl::StrReplaceAll(
      absl::StripSuffix(field, "/"),
      {{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}});
}

int CapByFolder(int cpus, const std::string& folder, Version version) {
  // No quota reads as "max" or -1, and either leaves `quota` at zero or less.
  int64_t quota = 0;
  int64_t period = 0;
  if (version == Version::kOne) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  }
  if (quota <= 0 || period <= 0) return cpus;
  return static_cast<int>(std::min<int64_t>(cpus, (quota - 1) / period + 1));
}

// `line` is `id parent device top-group mount-point ... - type source options`.
int CapByMount(int cpus, const std::string& root, const std::string& line) {
  const std::vector<absl::string_view> fields = absl::StrSplit(line, ' ');
  const auto dash = std::ranges::find(fields, "-");
  if (dash - fields.begin() < 5 || fields.end() - dash < 4) return cpus;
  const bool is_one = dash[1] == "cgroup" && ListsCpu(dash[3]);
  if (!is_one && dash[1] != "cgroup2") return cpus;
  const Version version = is_one ? Version::kOne : Version::kTwo;

  // A container often has only part of the tree mounted.
  const std::optional<std::string> group = FindGroup(root, version);
  const std::string top = MountPath(fields[3]);
  if (!group || !absl::StartsWith(*group + "/", top + "/")) return cpus;
  std::string folder = root + MountPath(fields[4]);
  cpus = CapByFolder(cpus, folder, version);
  const std::string below = group->substr(top.size());
  for (const auto name : absl::StrSplit(below, '/', absl::SkipEmpty())) {
    absl::StrAppend(&folder, "/", name);
    cpus = CapByFolder(cpus, folder, version);
  }
  return cpus;
}

}  // namespace

int CapByCgroups(int cpus, const std::string& root) {
  const NoCancellation no_cancellation;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    cpus = CapByMount(cpus, root, line);
  }
  return cpus;
}

}  // namespace posix

// Other systems have none of the files.
int UsableCpus(int in_affinity) { return posix::CapByCgroups(in_affinity); }

}  // namespace weft::backend
