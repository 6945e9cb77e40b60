#pragma once

// What the features of Examples mean.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "covey/open.h"
#include "data/records/reading.h"
#include "data/records/shards.h"

namespace covey::data {

/// What the user, or a trained model, asks for.
struct FeatureRequest {
  std::vector<std::string> target;
  Shape shape;
  std::int64_t channels = 0;
  bool needs_target = true;
};

struct FeatureChoice {
  /// Their shapes, and the types of lists and sequences, are yet to be measured.
  std::vector<Reading> readings;
  std::vector<std::string> left_out;
};

/// Chooses by one record, and throws a `DataError` if nothing can be made of that.
FeatureChoice choose_features(const formats::Example& example, const FeatureRequest& request);

/// Completes the fields by all sound records, as far as those must be read. It adds the lengths of
/// what is padded, and sorts the readings by their fields' names.
void measure_features(const Shards& shards, const FeatureRequest& request, FeatureChoice& choice);

/// The feature that has one of the usual names for a label, or nothing.
std::vector<std::string> usual_target(const formats::Example& example);

/// Whether a feature is an image file, binary bytes, or as many values as the record's sizes say.
bool has_image(const formats::Example& example);

/// Whether `bytes` are UTF-8 without control characters other than tabs and line ends.
bool is_text(std::string_view bytes);

/// The records as a table with a column for each feature, if the first ones have only scalars.
std::optional<Source> open_as_table(const std::string& name,
                                    const std::shared_ptr<const Shards>& shards,
                                    OpenOptions options);

}  // namespace covey::data
