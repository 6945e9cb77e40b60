// Tells images, labels and other features apart.

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "data/records/features.h"
#include "formats/image.h"

namespace covey::data {
namespace {

using formats::Example;
using formats::Feature;
using Way = Reading::Way;

constexpr auto kImageNames =
    std::to_array<std::string_view>({"x", "image", "image/encoded", "image_raw", "img_raw", "img",
                                     "image/raw", "image_bytes", "image_data", "images", "pixels"});
constexpr auto kLabelNames =
    std::to_array<std::string_view>({"y", "label", "image/class/label", "labels", "image/label",
                                     "target", "class", "class_id", "image/class/text"});

bool is_numeric(const Feature& feature) {
  return feature.kind == Feature::Kind::floats || feature.kind == Feature::Kind::integers;
}

/// The feature's one string, or nothing.
std::string_view lone_string(const Feature& feature) {
  const std::vector<std::string_view> strings = feature.bytes();
  return strings.size() == 1 ? strings[0] : std::string_view();
}

bool has(const Example& example, std::string_view name) {
  return example.features.contains(name) || example.sequences.contains(name);
}

std::vector<std::string> all_names(const Example& example) {
  std::vector<std::string> names = keys_of(example.features);
  for (const auto& entry : example.sequences) names.emplace_back(entry.first);
  return names;
}

/// Whether the feature can be the pixels of an image, or its file.
bool is_image(const Example& example, std::string_view name, const FeatureRequest& request,
              bool has_usual_name) {
  const Feature& feature = example.features.at(name);
  const std::string_view bytes = lone_string(feature);
  if (!is_text(bytes)) return true;
  const std::int64_t count = is_numeric(feature) ? feature.count() : std::ssize(bytes);
  if (count < 2 || (!bytes.empty() && !has_usual_name)) return false;
  const Shape shape = stated_shape(example, name).value_or(request.shape);
  if (shape.rank() < 2) return false;
  if (has_usual_name && is_numeric(feature)) return true;
  return count == shape.size() || (shape.rank() == 2 && count == 3 * shape.size());
}

Reading image_reading(const Example& example, const std::string& name, std::string_view field,
                      const Shape& given_shape) {
  Reading reading{{std::string(field), DType::u8}, Way::image_file, {name}, given_shape};
  const std::string_view bytes = lone_string(example.features.at(name));
  if (formats::is_readable_image(bytes)) {
    formats::image_shape(bytes);
    return reading;
  }
  reading.way = Way::image;
  try {
    reading.field.dtype = read_bare_image(reading, example).dtype();
  } catch (const DataError&) {
    // Only now, since bare pixels may start as another format does by chance.
    const std::string_view format = formats::image_format(bytes);
    if (format.empty()) throw;
    fail<DataError>("feature \"{}\" is a {} picture, and Covey reads JPEG and PNG", name, format);
  }
  return reading;
}

/// The names of all features that may be the image: one if it has a usual name.
std::vector<std::string> find_images(const Example& example, const FeatureRequest& request,
                                     const std::vector<std::string>& target) {
  const auto is_free = [&](std::string_view name) {
    return example.features.contains(name) && std::ranges::find(target, name) == target.end();
  };
  for (const std::string_view name : kImageNames) {
    if (is_free(name) && is_image(example, name, request, true)) return {std::string(name)};
  }
  std::vector<std::string> files;
  std::vector<std::string> others;
  for (const auto& [name, feature] : example.features) {
    if (!is_free(name) || !is_image(example, name, request, false)) continue;
    (formats::is_readable_image(lone_string(feature)) ? files : others).emplace_back(name);
  }
  return files.empty() ? others : files;
}

/// A list or a sequence.
Reading numbers_reading(const Example& example, const std::string& name, std::string_view field) {
  return {
      {std::string(field)}, example.sequences.contains(name) ? Way::sequence : Way::list, {name}};
}

Reading target_reading(const Example& example, const std::vector<std::string>& target) {
  const std::string field(kTargetField);
  if (target.size() > 1) {
    Reading reading{{field, DType::f32, {std::ssize(target)}}, Way::joined, target};
    read_cell(reading, example);
    return reading;
  }
  const std::string& name = target[0];
  if (example.sequences.contains(name) || example.features.at(name).kind != Feature::Kind::bytes)
    return numbers_reading(example, name, field);
  if (is_text(require_string(example, name))) return {{field, DType::i32}, Way::class_name, target};
  return image_reading(example, name, field, {});
}

std::vector<std::string> find_target(const Example& example, const FeatureRequest& request) {
  if (request.target.empty()) return usual_target(example);
  for (const std::string& name : request.target) {
    if (has(example, name)) continue;
    if (!request.needs_target) return {};
    fail<DataError>("it has no feature \"{}\" to be the target; {}", name,
                    suggest(name, all_names(example)));
  }
  return request.target;
}

bool holds_strings(const Example& example, std::string_view name) {
  const auto found = example.sequences.find(name);
  if (found == example.sequences.end())
    return example.features.at(name).kind == Feature::Kind::bytes;
  return !found->second.empty() && found->second[0].kind == Feature::Kind::bytes;
}

}  // namespace

FeatureChoice choose_features(const Example& example, const FeatureRequest& request) {
  const std::vector<std::string> target = find_target(example, request);
  const std::vector<std::string> images = find_images(example, request, target);
  FeatureChoice choice;
  for (const std::string& name : all_names(example)) {
    if (std::ranges::find(target, name) != target.end()) continue;
    if (std::ranges::find(images, name) != images.end() && example.features.contains(name)) {
      choice.readings.push_back(image_reading(example, name, name, request.shape));
    } else if (images.empty() && !holds_strings(example, name)) {
      choice.readings.push_back(numbers_reading(example, name, name));
    } else {
      choice.left_out.push_back(name);
    }
  }
  if (choice.readings.empty()) {
    fail<DataError>(
        "it has no image and no numbers to be the input; its features are: {}",
        example.features.empty() && example.sequences.empty() ? "none" : join(all_names(example)));
  }
  if (choice.readings.size() == 1) choice.readings[0].field.name = kInputField;
  if (!target.empty()) choice.readings.push_back(target_reading(example, target));
  return choice;
}

std::vector<std::string> usual_target(const Example& example) {
  for (const std::string_view name : kLabelNames) {
    if (has(example, name)) return {std::string(name)};
  }
  return {};
}

bool has_image(const Example& example) { return !find_images(example, {}, {}).empty(); }

bool is_text(std::string_view bytes) {
  while (!bytes.empty()) {
    utf8proc_int32_t letter = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &letter);
    if (length < 0 || (letter < ' ' && (letter < '\t' || letter > '\r'))) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

}  // namespace covey::data
