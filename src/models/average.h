#pragma once

// What a model that is an average of others does.

#include <vector>

#include "models/model_state.h"

namespace covey {

/// For the several calls that one comes down to: they share a pool, and give no warning again.
PredictOptions on_one_pool(PredictOptions options);

/// Adds in doubles, and in order. Without `shares`, all count the same.
NamedTensors mean_of(const std::vector<NamedTensors>& outputs, std::vector<double> shares);

/// `Model::mix` with `ModelState::owners`; or without `shares`, `Model::average`.
Model assemble(const std::vector<Model>& members, const std::vector<double>& shares,
               std::vector<std::string> owners);

std::vector<Model> members_or_itself(const Model& model);

NamedTensors predict_average(const ModelState& average, const NamedTensors& inputs,
                             const PredictOptions& options);

NamedTensors predict_average(const ModelState& average, const data::Source& source,
                             const PredictOptions& options);

Metrics evaluate_average(const ModelState& average, const data::Source& source,
                         const PredictOptions& options);

}  // namespace covey
