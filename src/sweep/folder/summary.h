#pragma once

// The texts of "results.json" and "results.csv".

#include <optional>
#include <string>
#include <vector>

#include "sweep/trial_config.h"
#include "sweep/winner.h"

namespace covey {

inline constexpr int kSummaryFormat = 1;

/// `configs` has each trial's, or null.
std::string summary_json(const Results& results,
                         const std::vector<std::shared_ptr<const TrialConfig>>& configs,
                         const std::optional<Confusion>& confusion);

std::string summary_csv(const Results& results);

}  // namespace covey
