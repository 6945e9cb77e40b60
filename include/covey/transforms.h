#pragma once

// Changes to images, which are `u8` or `f32` [height, width, channels] or [height, width]. `u8`
// pixels stay `u8` until `Normalize` or `Standardize`, and options give them on the scale of 0
// to 1. Validation and prediction leave the random transforms out, except that random crops become
// central ones.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "covey/data.h"
#include "covey/export.h"
#include "covey/window_ops.h"

namespace covey::data {

/// The numbers among which one is drawn. A lone number stands for that much either way.
struct Range {
  constexpr Range(double most = 0) : low(-most), high(most) {}
  constexpr Range(double lowest, double highest) : low(lowest), high(highest) {}

  double low;
  double high;
};

/// In transforms, bilinear and bicubic are antialiased, as in Pillow.
using covey::Interpolation;

/// What lies beyond an image: the value `fill`, its outermost pixels, or its mirror image.
enum class Border : std::uint8_t { constant, edge, reflect };

/// Scales to exactly `size`, or else in proportion, until the shorter side has that length.
struct Resize {
  Size2d size = 0;
  std::int64_t shorter_side = 0;
  Interpolation interpolation = Interpolation::bilinear;
};

/// Scales in proportion until the image just covers `size`, and cuts out its centre.
struct ScaleAndCrop {
  Size2d size = 0;
  Interpolation interpolation = Interpolation::bilinear;
};

/// Cuts `size` out of the centre.
struct CenterCrop {
  Size2d size = 0;
};

/// Adds rows and columns around the image.
struct Pad {
  Padding padding = 0;
  Border border = Border::constant;
  double fill = 0;
};

/// Pads, and cuts out `size` anywhere. By default the image keeps its size.
struct RandomCrop {
  Size2d size = 0;
  Padding padding = 0;
  Border border = Border::constant;
  double fill = 0;
};

/// Cuts out a share of the `area` whose width is `ratio` times its height, and scales it to `size`:
/// by default the source's `image_size`, or else the image's own.
struct RandomResizedCrop {
  Size2d size = 0;
  Range area = {0.08, 1};
  Range ratio = {3.0 / 4, 4.0 / 3};
  Interpolation interpolation = Interpolation::bilinear;
};

/// Swaps left and right, and top and bottom, with these probabilities.
struct RandomFlip {
  double horizontal = 0.5;
  double vertical = 0;
};

/// Turns anticlockwise about the centre.
struct RandomRotation {
  Range degrees = 15;
  Border border = Border::constant;
  double fill = 0;
};

/// Moves right and down by these shares of the width and the height.
struct RandomShift {
  Range horizontal = 0.1;
  Range vertical = 0.1;
  Border border = Border::constant;
  double fill = 0;
};

/// Leans the top to the right.
struct RandomShear {
  Range degrees = 10;
  Border border = Border::constant;
  double fill = 0;
};

/// Magnifies the centre by 1 + `amount`.
struct RandomZoom {
  Range amount = 0.1;
  Border border = Border::constant;
  double fill = 0;
};

/// Multiplies each value by 1 + `amount`.
struct RandomBrightness {
  Range amount = 0.2;
};

/// Multiplies each value's distance from the image's mean grey by 1 + `amount`.
struct RandomContrast {
  Range amount = 0.2;
};

/// Multiplies each colour's distance from its own grey by 1 + `amount`.
struct RandomSaturation {
  Range amount = 0.2;
};

/// Moves each hue by `amount` of a full turn, from red towards green.
struct RandomHue {
  Range amount = 0.05;
};

/// Raises each value to the power of 1 + `amount`.
struct RandomGamma {
  Range amount = 0.2;
};

/// Paints over a share of the `area` whose width is `ratio` times its height.
struct RandomErasing {
  double probability = 0.5;
  Range area = {0.02, 0.33};
  Range ratio = {0.3, 3.3};
  double fill = 0;
};

/// (value - mean) / deviation as `f32`, with one number for all channels or one for each.
struct Normalize {
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
};

/// Gives each image a mean of 0 and a deviation of 1, as `f32`.
struct Standardize {};

using Transform = std::variant<Resize, ScaleAndCrop, CenterCrop, Pad, RandomCrop, RandomResizedCrop,
                               RandomFlip, RandomRotation, RandomShift, RandomShear, RandomZoom,
                               RandomBrightness, RandomContrast, RandomSaturation, RandomHue,
                               RandomGamma, RandomErasing, Normalize, Standardize>;

struct TransformOptions {
  /// The one that holds the images.
  std::string field = "x";
  /// Fields of the image's height and width that are cut, scaled and moved as it is. Their values
  /// are never blended or changed.
  std::vector<std::string> masks = {};
  /// The label that masks get where images get a constant border.
  std::int64_t mask_fill = 0;
};

/// `source` with `transforms` applied, in order, to each image as it is read. Draws depend on the
/// data seed, the epoch and the sample. A model remembers what prediction needs of them.
COVEY_API Source transform(const Source& source, const std::vector<Transform>& transforms,
                           const TransformOptions& options = {});

/// One image after `transforms`: with the draws of `seed`, or without one as for validation.
COVEY_API Tensor transform_image(const Tensor& image, const std::vector<Transform>& transforms,
                                 std::optional<std::int64_t> seed = std::nullopt);

/// The same for the image and the masks among the fields of one sample.
COVEY_API NamedTensors transform_sample(const NamedTensors& sample,
                                        const std::vector<Transform>& transforms,
                                        std::optional<std::int64_t> seed = std::nullopt,
                                        const TransformOptions& options = {});

/// The upright `u8` [height, width, channels] in the `bytes` of a picture file. `channels` is 1
/// or 3; by default 1 if the picture is grey.
COVEY_API Tensor decode_image(std::string_view bytes, std::int64_t channels = 0);

}  // namespace covey::data
