#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/sample_reader.h"

namespace covey::data {

/// What a packed file says of itself, where other programs do not look: all that its format has no
/// place for, and that is needed to give the source back.
struct Manifest {
  std::vector<Field> fields;
  /// What concerns targets, and the coding that a table has been through.
  Preprocessing preprocessing;
};

/// One line of JSON.
std::string encode_manifest(const Source& source);

bool is_manifest(std::string_view text);
Manifest parse_manifest(std::string_view text);

/// The feature of a TFRecord's first Example that holds it.
inline constexpr std::string_view kManifestFeature = "covey/manifest";

/// The feature that gives the shape of another.
inline std::string shape_feature_of(std::string_view feature) {
  return std::string(feature) + "/shape";
}

}  // namespace covey::data
