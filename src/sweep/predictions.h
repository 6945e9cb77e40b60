#pragma once

// What a sweep's models predict for samples whose targets are known.

#include <optional>
#include <string>
#include <vector>

#include "sweep/trial_set.h"

namespace covey {

/// A model, and samples that it is to be judged on.
struct Exam {
  Model model;
  data::Source source;
  std::optional<std::int64_t> fold = std::nullopt;
};

/// One for each fold of some `trials`: their validation data, and the average or mix of the trials
/// that held it out. None if there is no validation data.
std::vector<Exam> held_out_exams(const Results& results, const TrialSet& built,
                                 const std::vector<std::size_t>& trials);

/// The samples of several exams, one after another.
struct Predictions {
  /// `exams` are of models with one output of a fixed shape.
  Predictions(std::vector<Exam> given, const PredictOptions& options);

  std::vector<Exam> exams;
  Tensor outputs;
  /// "y", and "weight" if the samples have one.
  NamedTensors truth;

  const ModelGraph& graph() const;
  std::int64_t size() const { return outputs.shape()[0]; }

  /// As `Results::held_out` has them, and as the text of "held_out.csv": in the data's order.
  NamedTensors to_tensors() const;
  std::string to_csv() const;
};

}  // namespace covey
