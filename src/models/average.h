#pragma once

// What a model that is an average of `members` does.

#include <vector>

#include "covey/model.h"

namespace covey {

NamedTensors predict_average(const std::vector<Model>& members, const NamedTensors& inputs,
                             const PredictOptions& options);

NamedTensors predict_average(const std::vector<Model>& members, const data::Source& source,
                             const PredictOptions& options);

Metrics evaluate_average(const std::vector<Model>& members, const data::Source& source,
                         const PredictOptions& options);

}  // namespace covey
