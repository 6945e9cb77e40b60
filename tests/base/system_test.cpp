#include <sys/resource.h>

#include <csignal>

#include "base/file.h"
#include "base/quota.h"
#include "support/samples.h"

namespace covey::test {
namespace {

TEST(File, AFailedWriteLeavesTheOldFileAndNoOther) {
  const Folder folder;
  write_file(folder / "a", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{10, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto refused = throws<WriteError>([&] { write_file(folder / "a", std::string(100, 'x')); },
                                          "/a: cannot write it");
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_TRUE(refused);
  EXPECT_EQ(read_file(folder / "a"), "old");
  EXPECT_EQ(folder.list(), std::vector<std::string>{"a"});
}

TEST(File, ErrorsNameThePathAndTheCause) {
  const Folder folder;
  EXPECT_ERROR(MissingFileError, read_file(folder / "absent"), "absent: there is no such file");
  EXPECT_ERROR(FileError, read_file(folder.path()), "Is a directory");
  EXPECT_ERROR(WriteError, write_file(folder / "no/such", ""), "no/such: cannot write it");
}

TEST(Quota, TakesTheTightestLimitsOfAVersion2GroupAndItsAncestors) {
  const Folder root;
  root.write("proc/self/cgroup", "0::/jobs/mine\n");
  root.write("sys/fs/cgroup/jobs/cpu.max", "150000 100000\n");
  root.write("sys/fs/cgroup/jobs/memory.max", "max\n");
  root.write("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/jobs/mine/memory.max", "1000000\n");
  const CgroupLimits limits = read_cgroup_limits(root.path());
  EXPECT_EQ(limits.cores, 1.5);
  EXPECT_EQ(limits.memory_bytes, 1e6);
}

TEST(Quota, ReadsVersion1AsAContainerSeesIt) {
  const Folder root;
  root.write("proc/self/cgroup", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000\n");
  const CgroupLimits limits = read_cgroup_limits(root.path());
  EXPECT_EQ(limits.cores, std::nullopt);
  EXPECT_EQ(limits.memory_bytes, 2e6);
}

TEST(Quota, FindsAGroupThatIsMountedUnderItsNamesInTheOtherOrder) {
  const Folder root;
  root.write("proc/self/cgroup", "4:cpuacct,cpu:/job\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "300000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read_cgroup_limits(root.path()).cores, 3);
}

}  // namespace
}  // namespace covey::test
