#pragma once

// One field for images that differ in size and in colour.

#include <cstdint>
#include <optional>

#include "covey/data.h"

namespace covey::data {

/// Whether `shape` is [height, width, 1 or 3].
bool is_grey_or_colour(const Shape& shape);

/// `shape` with `channels`, unless that is 0 or `shape` is neither grey nor colour.
Shape with_channels(const Shape& shape, std::int64_t channels);

/// `image` in grey or in colour, as `field` is. Anything else is left as it is.
Tensor in_channels_of(const Field& field, const Tensor& image);

/// Finds the shape that fits all that are added: sizes that differ are open, and grey with colour
/// is colour.
class CommonShape {
 public:
  /// `channels`, unless 0, is what grey and colour images are to have.
  explicit CommonShape(std::int64_t channels) : channels_(channels) {}

  /// A shape of another rank than the first is passed over, to be refused when it is read.
  void add(const Shape& shape);

  /// Whether no further image could change it.
  bool is_settled() const;

  /// Only after `add`.
  Shape shape() const { return with_channels(shape_.value(), channels_); }

 private:
  std::int64_t channels_;
  std::optional<Shape> shape_;
};

}  // namespace covey::data
