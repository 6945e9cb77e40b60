#pragma once

#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "covey/weights.h"
#include "data/inheritance.h"
#include "train/training_data.h"

namespace covey {

/// As `FitOptions::validation`. A share of 0 is none.
using Validation = std::variant<std::monostate, data::Source, double>;

/// The one of `count` parts of the data that a trial validates on.
struct Fold {
  std::int64_t index = 0;
  std::int64_t count = 0;

  auto operator<=>(const Fold&) const = default;
};

/// Splits one data set for any number of trials, each way once. Trials share the result unless they
/// start from different models. For the thread that sets them up.
class DataSplits {
 public:
  DataSplits(data::Dataset whole, Validation validation, std::optional<data::Source> test,
             data::SplitMethod method);

  /// A `fold` takes the place of the validation data.
  std::shared_ptr<TrainingData> of(const std::optional<Fold>& fold, const Weights& start_from);

  /// The training and the validation data together, with nothing to validate on.
  std::shared_ptr<TrainingData> unsplit(const Weights& start_from);

 private:
  data::Dataset split(const std::optional<Fold>& fold) const;

  struct Split {
    data::Dataset dataset;
    std::map<data::Inheritance, std::shared_ptr<TrainingData>> heirs = {};
  };

  std::shared_ptr<TrainingData> heir_of(Split& own, const Weights& start_from) const;

  data::Dataset whole_;
  Validation validation_;
  std::optional<data::Source> test_;
  data::SplitMethod method_;
  std::map<std::optional<Fold>, Split> splits_;
  Split unsplit_{whole_};
};

/// Of the last of `weights` that come from a model.
data::Inheritance inheritance_of(const Weights& weights);

}  // namespace covey
