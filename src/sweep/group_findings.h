#pragma once

// What a sweep says of its winner's groups.

#include "covey/fit.h"
#include "sweep/findings.h"

namespace covey {

/// Adds the groups of `winner` to `findings`, and tells the callbacks of `options` how they fared.
void examine_groups(const Model& winner, const std::optional<data::Source>& test,
                    const FitOptions& options, Findings& findings);

}  // namespace covey
