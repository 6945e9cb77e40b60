#include "base/quota.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>
#include <vector>

#include "base/affinity.h"
#include "base/fail.h"
#include "base/wording.h"

namespace covey {
namespace {

/// The numbers that start a file. There are none where it is missing or says "max".
std::vector<double> read_numbers(const std::string& path) {
  std::ifstream file(path);
  std::vector<double> numbers;
  for (std::int64_t number = 0; file >> number;) numbers.push_back(static_cast<double>(number));
  return numbers;
}

void tighten(std::optional<double>& limit, double value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

void read_group(const std::string& folder, CgroupLimits& limits) {
  std::vector<double> quota_and_period;
  for (const char* name : {"/cpu.max", "/cpu.cfs_quota_us", "/cpu.cfs_period_us"}) {
    for (const double number : read_numbers(folder + name)) quota_and_period.push_back(number);
  }
  if (quota_and_period.size() == 2)
    tighten(limits.cores, quota_and_period[0] / quota_and_period[1]);
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    for (const double bytes : read_numbers(folder + name)) tighten(limits.memory_bytes, bytes);
  }
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  std::ifstream membership(root + "/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    const std::vector<std::string> fields = split(line, ':');  // id:controllers:path
    if (fields.size() < 3) continue;
    const std::string& controllers = fields[1];
    const bool relevant = std::ranges::any_of(split(controllers, ','), [](const std::string& name) {
      return name.empty() || name == "cpu" || name == "memory";
    });
    if (!relevant) continue;
    // What is listed as "cpuacct,cpu" may be mounted as "cpu,cpuacct", or as "cpu".
    std::vector<std::string> mounts = split(controllers, ',');
    mounts.push_back(join(std::vector(mounts.rbegin(), mounts.rend()), ","));
    mounts.push_back(controllers);
    for (const std::string& mount : std::set(mounts.begin(), mounts.end())) {
      std::string folder = fmt::format("{}/sys/fs/cgroup/{}", root, mount);
      for (const std::string& part : split(fields[2], '/')) {
        folder += "/" + part;
        read_group(folder, limits);
      }
    }
  }
  return limits;
}

int available_cores() {
  auto cores = static_cast<double>(allowed_cores().size());
  cores = std::min(cores, std::ceil(read_cgroup_limits().cores.value_or(cores)));
  return std::max(1, static_cast<int>(cores));
}

std::int64_t machine_memory() {
  const auto machine = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return static_cast<std::int64_t>(
      std::min(machine, read_cgroup_limits().memory_bytes.value_or(machine)));
}

void check_memory(std::string_view what, double bytes, std::int64_t limit) {
  if (bytes > static_cast<double>(limit)) {
    fail<MemoryLimitError>("{} needs {} of memory, but the limit is {}", what,
                           describe_bytes(bytes), describe_bytes(static_cast<double>(limit)));
  }
}

}  // namespace covey
