#pragma once

// What the report shows of the winner's predictions.

#include <optional>
#include <string>
#include <vector>

#include "sweep/findings.h"
#include "sweep/predictions.h"

namespace covey {

/// Nothing unless the model picks a class for each sample. `data` says what the samples are.
std::optional<Confusion> confusion_of(const Predictions& predictions, const std::string& data);

/// The text of "diagnostics.json". A table's columns are shuffled too, if that is quickly done.
std::string diagnostics_json(const Predictions& predictions, const std::string& data,
                             const PredictOptions& options);

}  // namespace covey
