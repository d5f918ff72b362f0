#include "weft/backends/posix/cgroup.h"

#include <filesystem>
#include <fstream>
#include <string>

#include "gtest/gtest.h"

namespace weft::backend::posix {
namespace {

class Cgroups : public testing::Test {
 protected:
  void Write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(
        std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << "\n";
  }
  int Cap(int cpus = 128) const { return CapByCgroups(cpus, root_); }

  const std::string root_ =
      testing::TempDir() +
      testing::UnitTest::GetInstance()->current_test_info()->name();
};

TEST_F(Cgroups, VersionTwoGivesTheTightestLevelRoundedUp) {
  Write("/proc/self/cgroup", "0::/pods/web:1/app");
  Write("/proc/self/mountinfo",
        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "2 1 0:2 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw");
  Write("/sys/fs/cgroup/pods/web:1/app/cpu.max", "max 100000");
  EXPECT_EQ(Cap(), 128);
  Write("/sys/fs/cgroup/pods/web:1/app/cpu.max", "800000 100000");
  EXPECT_EQ(Cap(), 8);
  EXPECT_EQ(Cap(4), 4);
  Write("/sys/fs/cgroup/pods/cpu.max", "250000 100000");
  EXPECT_EQ(Cap(), 3);
  Write("/sys/fs/cgroup/cpu.max", "1000 100000");
  EXPECT_EQ(Cap(), 1);
}

TEST_F(Cgroups, VersionOneInAContainerThatSeesOnlyItsOwnGroup) {
  Write("/proc/self/cgroup",
        "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc/job\n0::/");
  Write("/proc/self/mountinfo",
        "2 1 0:2 /other /cpuset rw - cgroup cgroup rw,cpuset\n"
        "3 1 0:3 /docker/ab /near rw - cgroup cgroup rw,cpu,cpuacct\n"
        "4 1 0:3 /docker/abc /my\\040cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "5 1 0:4 / /unified rw - cgroup2 cgroup2 rw");
  for (const std::string folder :
       {"/cpuset", "/near", "/my cpu", "/my cpu/job"}) {
    Write(folder + "/cpu.cfs_quota_us", folder[1] == 'm' ? "-1" : "1000");
    Write(folder + "/cpu.cfs_period_us", "50000");
  }
  EXPECT_EQ(Cap(), 128);
  Write("/my cpu/cpu.cfs_quota_us", "200001");
  EXPECT_EQ(Cap(), 5);
  Write("/my cpu/job/cpu.cfs_quota_us", "100000");
  EXPECT_EQ(Cap(), 2);
}

TEST_F(Cgroups, MissingOrBrokenFilesSetNoLimit) {
  EXPECT_EQ(Cap(), 128);
  Write("/proc/self/cgroup", "nonsense\n0::/");
  Write("/proc/self/mountinfo", "- cgroup2\n2 1 0:2 / /c rw - cgroup2 none rw");
  Write("/c/cpu.max", "5000 0");
  EXPECT_EQ(Cap(), 128);
}

}  // namespace
}  // namespace weft::backend::posix
