#pragma once

// The texts of "results.json" and "results.csv".

#include <optional>
#include <string>
#include <vector>

#include "sweep/config/item.h"
#include "sweep/winner.h"

namespace covey {

inline constexpr int kSummaryFormat = 1;

/// `settings` has a table for each trial, which unlike its `Settings` can hold lists and tables.
std::string summary_json(const Results& results, const std::vector<const config::Item*>& settings,
                         const std::optional<Confusion>& confusion);

std::string summary_csv(const Results& results);

}  // namespace covey
