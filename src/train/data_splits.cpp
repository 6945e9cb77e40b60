#include "train/data_splits.h"

#include <ranges>
#include <utility>

#include "data/joined.h"
#include "runtime/weights.h"

namespace covey {

DataSplits::DataSplits(data::Dataset whole, Validation validation, std::optional<data::Source> test,
                       data::SplitMethod method)
    : whole_(std::move(whole)),
      validation_(std::move(validation)),
      test_(std::move(test)),
      method_(method) {}

data::Dataset DataSplits::split(const std::optional<Fold>& fold) const {
  data::Dataset dataset = whole_;
  const auto* share = std::get_if<double>(&validation_);
  if (fold || (share != nullptr && *share != 0)) {
    const data::SplitOptions options{method_, whole_.seed};
    const data::Split parts = fold ? data::fold(whole_.train, fold->index, fold->count, options)
                                   : data::split(whole_.train, *share, options);
    dataset.train = parts.train;
    dataset.validation = parts.validation;
  } else if (const auto* given = std::get_if<data::Source>(&validation_)) {
    dataset.validation = *given;
  }
  return dataset;
}

std::shared_ptr<TrainingData> DataSplits::of(const std::optional<Fold>& fold,
                                             const Weights& start_from) {
  if (!splits_.contains(fold)) splits_.emplace(fold, Split{split(fold)});
  return heir_of(splits_.at(fold), start_from);
}

std::shared_ptr<TrainingData> DataSplits::unsplit(const Weights& start_from) {
  if (!std::holds_alternative<data::Source>(validation_)) return heir_of(unsplit_, start_from);
  std::shared_ptr<TrainingData>& made = unsplit_.heirs[inheritance_of(start_from)];
  if (made) return made;
  data::Dataset dataset = of({}, start_from)->dataset();
  dataset.train = data::joined(dataset.train, *std::exchange(dataset.validation, std::nullopt));
  return made = std::make_shared<TrainingData>(dataset, test_);
}

std::shared_ptr<TrainingData> DataSplits::heir_of(Split& own, const Weights& start_from) const {
  const data::Inheritance earlier = inheritance_of(start_from);
  std::shared_ptr<TrainingData>& made = own.heirs[earlier];
  if (made) return made;
  data::Dataset dataset = own.dataset;
  if (dataset.edition != data::Edition::first)
    dataset.train = data::inheriting(dataset.train, earlier);
  return made = std::make_shared<TrainingData>(dataset, test_);
}

data::Inheritance inheritance_of(const Weights& weights) {
  for (const auto& part : weights.parts() | std::views::reverse) {
    if (const auto& model = part->model)
      return {model->preprocessing, takes_from(*part, model->first_weight),
              takes_from(*part, model->last_weight)};
  }
  return {};
}

}  // namespace covey
