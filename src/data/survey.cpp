#include "data/survey.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/dtype.h"
#include "base/fail.h"
#include "base/integers.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

/// Calls `visit(first_sample, values)` on parts of the field, having checked that they are finite.
template <class Visit>
void scan(const Source& source, const Field& field, const Visit& visit) {
  constexpr std::int64_t kElementsAtOnce = 16384;
  const Pieces pieces = Pieces::even(
      source.size(), field.shape.is_known() ? kElementsAtOnce / field.shape.size() : 64);
  for (std::int64_t piece = 0; piece < pieces.count(); ++piece) {
    const Tensor values = read_field(source, field, pieces.first(piece), pieces.length(piece));
    if (const std::int64_t bad = find_not_finite(values); bad >= 0) {
      fail<DataError>(
          "{}: \"{}\" holds {} in sample {}; fill in or drop missing values", name_of(source),
          field.name, values.values<float>()[bad],
          source.reader().number_of(pieces.first(piece) + bad / values.shape().slice(1).size()));
    }
    visit(pieces.first(piece), values);
  }
}

void add_sample(Survey& found, std::span<const double> values, std::int64_t sample) {
  const std::int64_t last_axis = found.field.shape.rank() > 0 ? found.field.shape[-1] : 1;
  double sum = 0;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const double value = values[i];
    if (value < found.lowest.value) found.lowest = {value, sample};
    if (value > found.highest.value) found.highest = {value, sample};
    if (!found.fraction && value != std::floor(value)) found.fraction = {value, sample};
    found.means[i] += value;
    sum += value;
    if ((i + 1) % last_axis != 0) continue;
    if (!found.odd_sum && std::abs(sum - 1) > 0.02) found.odd_sum = {sum, sample};
    sum = 0;
  }
}

}  // namespace

double Survey::majority_share() const {
  std::int64_t total = 0;
  std::int64_t most = 0;
  for (const auto& [value, count] : counts) {
    total += count;
    most = std::max(most, count);
  }
  return total == 0 ? 0 : static_cast<double>(most) / static_cast<double>(total);
}

void Survey::require_labels(std::int64_t classes) const {
  if (fraction) {
    fail<DataError>(
        "{}: sample {} has the target {:g}, which is no class label; for numbers, use the loss "
        "squared_error",
        source_name, fraction->sample, fraction->value);
  }
  if (lowest.value < 0) {
    fail<DataError>("{}: sample {} has the label {}, but classes are numbered from 0", source_name,
                    lowest.sample, lowest.value);
  }
  if (highest.value >= static_cast<double>(classes)) {
    fail<DataError>(
        "{}: sample {} has the label {}, but the model's classes are 0 to {}; its last layer needs "
        "{} units",
        source_name, highest.sample, highest.value, classes - 1, highest.value + 1);
  }
}

void Survey::require(TargetKind kind, std::int64_t classes) const {
  if (kind == TargetKind::numbers) return;
  if (kind == TargetKind::labels) return require_labels(classes);
  const bool is_pixels = kind == TargetKind::probabilities && field.dtype == DType::u8;
  if (lowest.value < 0 || (highest.value > 1 && !is_pixels)) {
    const Sighting& outside = lowest.value < 0 ? lowest : highest;
    fail<DataError>("{}: sample {} has the target {:g}, but this loss needs targets from 0 to 1",
                    source_name, outside.sample, outside.value);
  }
  if (kind == TargetKind::distributions && odd_sum) {
    fail<DataError>(
        "{}: the targets of sample {} add up to {:g}, but cross_entropy needs 1; for several "
        "labels "
        "a sample, use binary_cross_entropy",
        source_name, odd_sum->sample, odd_sum->value);
  }
}

bool Survey::has_a_column_per_class() const {
  return field.shape.rank() == 1 && field.shape[0] > 1 && highest.value <= 1;
}

Survey survey(const Source& source, std::string_view field) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Survey found{.source_name = name_of(source),
               .field = require_field(source, field),
               .preprocessing = preprocessing_of(source),
               .lowest = {kInfinity, 0},
               .highest = {-kInfinity, 0}};
  if (!found.field.shape.is_known()) require_known_sizes(source);
  const std::int64_t width = found.field.shape.size();
  found.means.resize(width);
  bool countable = true;
  scan(source, found.field, [&](std::int64_t first, const Tensor& part) {
    const Tensor numbers = part.to(DType::f64);
    for (std::int64_t row = 0; row < part.shape()[0]; ++row) {
      const auto values = numbers.values<double>().subspan(row * width, width);
      add_sample(found, values, source.reader().number_of(first + row));
      countable = countable && !found.fraction &&
                  std::max(-found.lowest.value, found.highest.value) <= 0x1p31 &&
                  std::ssize(found.counts) <= kMostClasses;
      for (const double value : values.first(countable ? width : 0))
        ++found.counts[static_cast<std::int64_t>(value)];
    }
  });
  for (double& mean : found.means) mean /= static_cast<double>(source.size());
  if (!countable) found.counts.clear();
  return found;
}

Sighting highest_id(const Source& source, const Field& field) {
  Sighting highest{0, 0};
  scan(source, field, [&](std::int64_t first, const Tensor& part) {
    const auto ids = part.values<std::int32_t>();
    const auto [low, high] = std::ranges::minmax_element(ids);
    const auto sample_of = [&](auto id) {
      return source.reader().number_of(first + (id - ids.begin()) / part.shape().slice(1).size());
    };
    if (*low < 0) {
      fail<DataError>("{}: sample {} has the id {}, but ids are numbered from 0", name_of(source),
                      sample_of(low), *low);
    }
    if (*high > highest.value) highest = {static_cast<double>(*high), sample_of(high)};
  });
  return highest;
}

void require_finite(const Source& source, const Field& field) {
  if (is_float(field.dtype) && !(field.name == kInputField && source.reader().schema().is_finite))
    scan(source, field, [](std::int64_t, const Tensor&) {});
}

std::vector<double> balanced_class_weights(const Source& source) {
  const Survey targets = survey(source, kTargetField);
  if (targets.has_a_column_per_class() && !targets.odd_sum) {
    std::vector<double> weights = targets.means;
    const auto classes =
        static_cast<double>(std::ranges::count_if(weights, [](double share) { return share > 0; }));
    for (double& share : weights) share = share > 0 ? 1 / (classes * share) : 1;
    return weights;
  }
  targets.require_labels(kMostClasses);
  const auto values = static_cast<double>(source.size() * targets.field.shape.size());
  std::vector<double> weights(static_cast<std::size_t>(targets.highest.value) + 1, 1);
  for (const auto& [label, count] : targets.counts) {
    weights[label] = values / static_cast<double>(count * std::ssize(targets.counts));
  }
  return weights;
}

}  // namespace covey::data
