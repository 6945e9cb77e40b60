#pragma once

// The tree-structured Parzen estimator (Bergstra et al., 2011), with one kernel over all keys.

#include <cstdint>
#include <span>
#include <vector>

#include "covey/search.h"
#include "sweep/observation.h"

namespace covey::search {

/// `count` settings that are not among those `tried`, or all that are left. It is a pure function,
/// and a larger `count` starts with the settings of a smaller one. Each of `tried` has one of the
/// `observations`. While few of those have a score, it goes on with the draws of `random`.
std::vector<Settings> propose(const Search::Space& space, std::span<const Settings> tried,
                              std::span<const Observation> observations, std::int64_t count,
                              std::int64_t seed);

}  // namespace covey::search
