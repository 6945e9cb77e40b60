#include "data/records/reading.h"

#include <algorithm>
#include <array>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/wording.h"
#include "data/records/image_sizes.h"
#include "data/records/manifest.h"
#include "formats/image.h"

namespace covey::data {
namespace {

using formats::Example;
using formats::Feature;

/// As `f32`, `i32`, or the `u8` of one string.
Tensor flat_values(const Feature& feature) {
  if (feature.kind == Feature::Kind::bytes) {
    const std::vector<std::string_view> strings = feature.bytes();
    if (strings.size() != 1) fail<DataError>("it has {} strings, not one", strings.size());
    return Tensor::borrow(DType::u8, {std::ssize(strings[0])}, strings[0].data()).clone();
  }
  if (feature.kind == Feature::Kind::floats) {
    const std::vector<float> values = feature.floats();
    return {{std::ssize(values)}, values};
  }
  const std::vector<std::int64_t> values = feature.integers();
  return Tensor({std::ssize(values)}, values).to(DType::i32);
}

Tensor values_of(const Example& example, std::string_view name) {
  const Feature& feature = require_feature(example, name);
  try {
    return flat_values(feature);
  } catch (Error& error) {
    error.add_context(fmt::format("feature \"{}\"", name));
    throw;
  }
}

/// The integers of the first of `names` that the record has.
std::vector<std::int64_t> integers_among(const Example& example,
                                         std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = example.features.find(name);
    if (found != example.features.end()) return found->second.integers();
  }
  return {};
}

Shape checked_sizes(const std::vector<std::int64_t>& sizes) {
  double product = 1;
  for (const std::int64_t size : sizes) product *= std::max(1.0, static_cast<double>(size));
  if (std::ssize(sizes) > kMaxRank)
    fail<DataError>("its shape has {} axes, over the limit of {}", sizes.size(), kMaxRank);
  if (std::ranges::min(sizes) < 0 || product > 0x1p30)
    fail<DataError>("it gives sizes that are negative, or more than a record of 1 GiB can hold");
  return Shape(sizes);
}

Tensor shaped(const Tensor& values, const Shape& shape, std::string_view feature) {
  if (values.size() == shape.size()) return values.reshape(shape);
  fail<DataError>("feature \"{}\" has {}, but the shape {} takes {}", feature,
                  count_of(values.size(), values.dtype() == DType::u8 ? "byte" : "value"), shape,
                  with_commas(shape.size()));
}

Tensor padded(const Tensor& values, const Reading& reading) {
  const Field& field = reading.field;
  Tensor result(field.dtype, field.shape);
  if (values.size() == 0) return result;
  if (values.dtype() != field.dtype ||
      values.shape().slice(1).size() != field.shape.slice(1).size() ||
      values.size() > result.size()) {
    fail<DataError>("feature \"{}\" is {} {}, which cannot be padded to {} {}", reading.features[0],
                    values.dtype(), values.shape(), field.dtype, field.shape);
  }
  std::copy_n(values.bytes(), values.byte_size(), result.mutable_bytes());
  return result;
}

Tensor read_length(const Example& example, std::string_view name) {
  const auto found = example.sequences.find(name);
  const std::int64_t length = found != example.sequences.end()
                                  ? std::ssize(found->second)
                                  : require_feature(example, name).count();
  return Tensor::scalar(static_cast<std::int32_t>(length));
}

Tensor read_class(const Reading& reading, const Example& example) {
  const std::string_view name = require_string(example, reading.features[0]);
  const auto found = std::lower_bound(reading.classes.begin(), reading.classes.end(), name);
  if (found == reading.classes.end() || *found != name)
    fail<DataError>("feature \"{}\" is not the name of a class", reading.features[0]);
  return Tensor::scalar(static_cast<std::int32_t>(found - reading.classes.begin()));
}

Tensor read_joined(const Reading& reading, const Example& example) {
  std::vector<float> numbers;
  for (const std::string& name : reading.features) {
    const Tensor values = values_of(example, name);
    if (values.size() != 1 || values.dtype() == DType::u8)
      fail<DataError>("feature \"{}\" is one of several targets, and so must be one number", name);
    numbers.push_back(static_cast<float>(values.item()));
  }
  return {{std::ssize(numbers)}, numbers};
}

Cell read_image_file(const Example& example, std::string_view name) {
  const std::string_view file = require_string(example, name);
  if (file.empty()) fail<DataError>("feature \"{}\" is empty, not an image file", name);
  return {.encoded = std::string(file)};
}

Cell read_packed(const Field& field, const Example& example) {
  const std::vector<std::int64_t> sizes = integers_among(example, {shape_feature_of(field.name)});
  if (sizes.empty() && field.dtype == DType::u8 && is_grey_or_colour(field.shape))
    return read_image_file(example, field.name);
  const Tensor values = shaped(values_of(example, field.name),
                               sizes.empty() ? field.shape : checked_sizes(sizes), field.name);
  return {field.dtype == DType::boolean ? values.to(field.dtype) : in_channels_of(field, values)};
}

Cell read_unchecked(const Reading& reading, const Example& example) {
  const std::string& name = reading.features[0];
  switch (reading.way) {
    case Reading::Way::image_file: return read_image_file(example, name);
    case Reading::Way::image:
      return {in_channels_of(reading.field, read_bare_image(reading, example))};
    case Reading::Way::list: return {shaped(values_of(example, name), reading.field.shape, name)};
    case Reading::Way::padded_list: return {padded(values_of(example, name), reading)};
    case Reading::Way::sequence: return {padded(read_sequence(example, name), reading)};
    case Reading::Way::length: return {read_length(example, name)};
    case Reading::Way::class_name: return {read_class(reading, example)};
    case Reading::Way::joined: return {read_joined(reading, example)};
    case Reading::Way::packed: break;
  }
  return read_packed(reading.field, example);
}

}  // namespace

Cell read_cell(const Reading& reading, const Example& example) {
  Cell cell = read_unchecked(reading, example);
  if (cell.encoded.empty()) cell.tensor = elements_of(cell, reading.field);
  return cell;
}

std::optional<Shape> stated_shape(const Example& example, std::string_view feature) {
  std::vector<std::int64_t> sizes =
      integers_among(example, {shape_feature_of(feature), "shape", "image/shape", "image_shape"});
  if (!sizes.empty()) return checked_sizes(sizes);
  const auto height = integers_among(example, {"height", "image/height", "image_height", "rows"});
  const auto width = integers_among(example, {"width", "image/width", "image_width", "cols"});
  const auto channels = integers_among(
      example, {"channels", "depth", "image/channels", "image/depth", "image_depth"});
  if (height.size() != 1 || width.size() != 1) return std::nullopt;
  sizes = {height[0], width[0]};
  if (channels.size() == 1) sizes.push_back(channels[0]);
  return checked_sizes(sizes);
}

Tensor read_bare_image(const Reading& reading, const Example& example) {
  const std::string& name = reading.features[0];
  const Tensor values = values_of(example, name);
  Shape shape = stated_shape(example, name).value_or(reading.given_shape);
  if (values.size() == 0) fail<DataError>("feature \"{}\" is empty", name);
  if (shape.rank() == 0) {
    fail<DataError>(
        "feature \"{}\" has {} that are no picture file, and the record does not give their "
        "height and width; set data.shape, such as [28, 28, 1]",
        name, count_of(values.size(), values.dtype() == DType::u8 ? "byte" : "value"));
  }
  // Four bytes a pixel might be RGBA or a float, so only grey and colour go without saying.
  if (shape.rank() == 2) shape = shape.joined({values.size() == 3 * shape.size() ? 3 : 1});
  if (shape.rank() == 3 && shape[0] * shape[1] > formats::kMostPixels)
    fail<DataError>("its {} by {} pixels are over the limit of 2^28", shape[0], shape[1]);
  return shaped(values, shape, name);
}

Tensor read_sequence(const Example& example, std::string_view name) {
  const auto found = example.sequences.find(name);
  if (found == example.sequences.end()) fail<DataError>("it has no sequence \"{}\"", name);
  const std::vector<Feature>& steps = found->second;
  if (steps.empty()) return {DType::f32, {0, 0}};
  const Tensor first = flat_values(steps[0]);
  // Room is taken only as steps prove to be alike.
  std::string bytes;
  for (const Feature& step : steps) {
    const Tensor values = flat_values(step);
    if (values.dtype() != first.dtype() || values.size() != first.size()) {
      fail<DataError>("the steps of sequence \"{}\" differ: one is {} {}, and another {} {}", name,
                      first.dtype(), first.shape(), values.dtype(), values.shape());
    }
    bytes += bytes_of(values);
  }
  return Tensor::borrow(first.dtype(), {std::ssize(steps), first.size()}, bytes.data()).clone();
}

const Feature& require_feature(const Example& example, std::string_view name) {
  const auto found = example.features.find(name);
  if (found == example.features.end()) fail<DataError>("it has no feature \"{}\"", name);
  return found->second;
}

std::string_view require_string(const Example& example, std::string_view name) {
  const std::vector<std::string_view> strings = require_feature(example, name).bytes();
  if (strings.size() != 1)
    fail<DataError>("feature \"{}\" has {} strings, not one", name, strings.size());
  return strings[0];
}

}  // namespace covey::data
