#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/tables/column_roles.h"
#include "data/tables/fitting.h"

namespace covey::data {

/// A warning for each feature that all but tells a target by itself. `statistics` are those of the
/// features and then the targets.
std::vector<std::string> describe_leaks(const ColumnRoles& roles,
                                        std::span<const ColumnStatistics> statistics);

}  // namespace covey::data
