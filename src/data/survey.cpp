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
  const Pieces pieces = Pieces::even(source.size(), kElementsAtOnce / field.shape.size());
  for (std::int64_t piece = 0; piece < pieces.count(); ++piece) {
    const Tensor values = read_field(source, field, pieces.first(piece), pieces.length(piece));
    if (const std::int64_t bad = find_not_finite(values); bad >= 0) {
      fail<DataError>("{}: \"{}\" holds {} in sample {}; fill in or drop missing values",
                      name_of(source), field.name, values.values<float>()[bad],
                      source.reader().number_of(pieces.first(piece) + bad / field.shape.size()));
    }
    visit(pieces.first(piece), values);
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

void Survey::require_probabilities() const {
  if (lowest.value >= 0 && highest.value <= 1) return;
  const Sighting& outside = lowest.value < 0 ? lowest : highest;
  fail<DataError>("{}: sample {} has the target {:g}, but this loss needs targets from 0 to 1",
                  source_name, outside.sample, outside.value);
}

Survey survey(const Source& source, std::string_view field) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Survey found{.source_name = name_of(source),
               .field = require_field(source, field),
               .lowest = {kInfinity, 0},
               .highest = {-kInfinity, 0}};
  const std::int64_t width = found.field.shape.size();
  found.means.resize(width);
  bool countable = true;
  scan(source, found.field, [&](std::int64_t first, const Tensor& part) {
    const Tensor numbers = part.to(DType::f64);
    std::int64_t position = 0;
    for (const double value : numbers.values<double>()) {
      const auto sighting = [&] {
        return Sighting{value, source.reader().number_of(first + position / width)};
      };
      if (value < found.lowest.value) found.lowest = sighting();
      if (value > found.highest.value) found.highest = sighting();
      if (!found.fraction && value != std::floor(value)) found.fraction = sighting();
      countable = countable && !found.fraction && std::abs(value) <= 0x1p31 &&
                  std::ssize(found.counts) <= kMostClasses;
      if (countable) ++found.counts[static_cast<std::int64_t>(value)];
      found.means[position++ % width] += value;
    }
  });
  for (double& mean : found.means) mean /= static_cast<double>(source.size());
  if (!countable) found.counts.clear();
  return found;
}

void require_finite(const Source& source, const Field& field) {
  if (is_float(field.dtype)) scan(source, field, [](std::int64_t, const Tensor&) {});
}

std::vector<double> balanced_class_weights(const Source& source) {
  const Survey targets = survey(source, kTargetField);
  targets.require_labels(kMostClasses);
  const auto values = static_cast<double>(source.size() * targets.field.shape.size());
  std::vector<double> weights(static_cast<std::size_t>(targets.highest.value) + 1, 1);
  for (const auto& [label, count] : targets.counts) {
    weights[label] = values / static_cast<double>(count * std::ssize(targets.counts));
  }
  return weights;
}

}  // namespace covey::data
