#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace covey {

/// The tightest limits that this process's cgroup, version 1 or 2, and its ancestors set.
struct CgroupLimits {
  std::optional<double> cores;
  std::optional<double> memory_bytes;
};

/// Reads the limits from /proc and /sys under `root`.
CgroupLimits read_cgroup_limits(const std::string& root = "");

/// The cores that the calling thread may use, by its affinity and the cgroup's quota.
int available_cores();

/// The bytes of the machine's memory, or of the container's.
std::int64_t machine_memory();

/// Throws a `MemoryLimitError` that names `what` if it needs more than `limit` bytes.
void check_memory(std::string_view what, double bytes, std::int64_t limit);

}  // namespace covey
