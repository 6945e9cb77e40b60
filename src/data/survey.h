#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/preprocessing.h"

namespace covey::data {

inline constexpr std::int64_t kMostClasses = 1'000'000;

/// A value, and the first sample that holds it.
struct Sighting {
  double value;
  std::int64_t sample;
};

/// What a loss asks of its targets.
enum class TargetKind : std::uint8_t { numbers, labels, probabilities, distributions };

/// What one pass over a field finds.
struct Survey {
  std::string source_name;
  Field field;
  Preprocessing preprocessing = {};
  Sighting lowest{};
  Sighting highest{};
  std::optional<Sighting> fraction;
  /// A sum along the last axis that is not 1.
  std::optional<Sighting> odd_sum;
  /// How often each value occurs, if all are whole and there are not too many to be classes.
  std::map<std::int64_t, std::int64_t> counts;
  /// Of each entry of a sample.
  std::vector<double> means;

  /// The share of the commonest value among `counts`, or 0.
  double majority_share() const;

  /// Throws a `DataError` that names a sample unless all values are among 0 to `classes` - 1.
  void require_labels(std::int64_t classes) const;

  /// Likewise for any kind of target.
  void require(TargetKind kind, std::int64_t classes) const;

  /// Whether the samples are such as [0, 1, 0] or [0.1, 0.8, 0.1], rather than labels.
  bool has_a_column_per_class() const;
};

/// Also throws as `require_finite` does.
Survey survey(const Source& source, std::string_view field);

/// Of an `i32` field. A negative one is a `DataError`.
Sighting highest_id(const Source& source, const Field& field);

/// Throws a `DataError` that names the first sample in which `field` is NaN or infinite.
void require_finite(const Source& source, const Field& field);

}  // namespace covey::data
