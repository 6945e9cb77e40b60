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

/// `limit` in bytes, or if that is 0, the memory of the machine or of the container.
std::int64_t resolve_memory_limit(std::int64_t limit);

/// Throws a `MemoryLimitError` that names `what` if it needs more than `limit` bytes.
void check_memory(std::string_view what, double bytes, std::int64_t limit);

}  // namespace covey
