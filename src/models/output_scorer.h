#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/model_state.h"

namespace covey {

/// Scores outputs that a model could have given, such as a mix of several models', by that model's
/// metrics. It lacks those that need more than the outputs and the data.
class OutputScorer {
 public:
  /// With `only`, it has at most that metric.
  explicit OutputScorer(ModelGraph model, const std::optional<std::string>& only = std::nullopt);

  const std::map<std::string, nn::Metric>& metrics() const { return state_.graph().metrics; }

  /// What it needs of the data.
  std::vector<data::Field> fields() const;

  /// `read` gives those fields.
  Metrics score(const NamedTensors& outputs, const ModelState::Read& read,
                const PredictOptions& options) const;

  /// The same with the fields in memory.
  Metrics score(const NamedTensors& outputs, const NamedTensors& fields,
                PredictOptions options) const;

 private:
  ModelState state_;
};

/// What reads from tensors that have a row for each sample. They must outlive it.
ModelState::Read reading_from(const NamedTensors& tensors);

}  // namespace covey
