#pragma once

// The texts of "results.json" and "results.csv".

#include <optional>
#include <string>
#include <vector>

#include "covey/results.h"
#include "sweep/findings.h"
#include "sweep/trial_config.h"

namespace covey {

/// The second is only written for a mix or a refit, for which a reader of the first would load
/// another model.
inline constexpr int kSummaryFormat = 2;

/// `configs` has each trial's, or null.
std::string summary_json(const Results& results,
                         const std::vector<std::shared_ptr<const TrialConfig>>& configs,
                         const Findings& findings);

std::string summary_csv(const Results& results);

}  // namespace covey
