#pragma once

#include <string>
#include <vector>

#include "models/model_state.h"

namespace covey {

/// The columns that a model was trained to predict; none if it was not trained on a table.
std::vector<std::string> target_names(const ModelGraph& model);

/// Such as "price_0.1", for each of its quantiles.
std::vector<std::string> quantile_names(const ModelGraph& model);

/// A model's outputs as cells of a CSV file, each with a comma before it.
class PredictionCsv {
 public:
  PredictionCsv(const Model& model, NamedTensors outputs);

  std::string header() const;
  std::string cells(std::int64_t row) const;

 private:
  Model model_;
  NamedTensors outputs_;
  /// Whether the only output has the shape [rows, classes].
  bool gives_classes_;
};

}  // namespace covey
