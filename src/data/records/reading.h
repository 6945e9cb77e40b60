#pragma once

// How one field is made from an Example's features.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/sample_reader.h"
#include "formats/example.h"

namespace covey::data {

struct Reading {
  enum class Way : std::uint8_t {
    image_file,
    /// Bare bytes or numbers, whose sizes other features give, or else `given_shape`.
    image,
    /// Numbers, as many in each record.
    list,
    /// A list that is shorter in some records, or a sequence of lists; zeros follow it.
    padded_list,
    sequence,
    /// How much of one of those is not padding.
    length,
    /// Text, as its place among `classes`.
    class_name,
    /// One number from each of several features.
    joined,
    /// As `pack` wrote it.
    packed,
  };

  Field field;
  Way way;
  std::vector<std::string> features;
  Shape given_shape = {};
  std::vector<std::string> classes = {};
};

/// The field of one record. Errors do not name the record.
Cell read_cell(const Reading& reading, const formats::Example& example);

/// The sizes that the record itself gives to `feature`, by the usual names; perhaps without
/// channels.
std::optional<Shape> stated_shape(const formats::Example& example, std::string_view feature);

/// The `image` of a record, in its own shape.
Tensor read_bare_image(const Reading& reading, const formats::Example& example);

/// [steps, values of a step], or [0, 0].
Tensor read_sequence(const formats::Example& example, std::string_view name);

/// These throw if there is no such feature, or if it has not exactly one string.
const formats::Feature& require_feature(const formats::Example& example, std::string_view name);
std::string_view require_string(const formats::Example& example, std::string_view name);

}  // namespace covey::data
