#include "data/records/features.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "base/quota.h"
#include "data/records/image_sizes.h"
#include "data/survey.h"
#include "formats/image.h"
#include "text/unicode.h"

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

/// What the records so far hold for one reading.
class Measure {
 public:
  Measure(Reading reading, const FeatureRequest& request)
      : reading_(std::move(reading)),
        image_shape_(is_target() ? 0 : request.channels),
        given_shape_(reading_.field.name == kInputField ? request.shape : Shape{}) {}

  void add(const Example& example) {
    const std::string& name = reading_.features[0];
    if (reading_.way == Way::image_file) {
      image_shape_.add(formats::image_shape(require_string(example, name)));
    } else if (reading_.way == Way::image) {
      image_shape_.add(read_bare_image(reading_, example).shape());
      is_given_ = is_given_ && !stated_shape(example, name);
    } else if (reading_.way == Way::list) {
      const Feature& feature = require_feature(example, name);
      const DType dtype = feature.kind == Feature::Kind::floats ? DType::f32 : DType::i32;
      if (feature.kind != Feature::Kind::bytes) add_steps(dtype, feature.count(), 1);
    } else if (reading_.way == Way::sequence) {
      const Tensor steps = read_sequence(example, name);
      if (steps.dtype() != DType::u8) add_steps(steps.dtype(), steps.shape()[0], steps.shape()[1]);
    } else if (reading_.way == Way::class_name) {
      add_class(require_string(example, name));
    }
    has_begun_ = true;
  }

  /// Whether later records need not be read for it.
  bool is_settled() const {
    if (!has_begun_) return false;
    if (reading_.way == Way::image_file) return image_shape_.is_settled();
    if (reading_.way == Way::image) return is_given_ || image_shape_.is_settled();
    // A zero is a class, so a list of targets is never padded.
    return reading_.way == Way::joined || (reading_.way == Way::list && is_target() && dtype_);
  }

  /// Adds the finished reading to `choice`, with one for its length if it is padded.
  void finish(FeatureChoice& choice) {
    Field& field = reading_.field;
    if (!has_begun_) fail<DataError>("no record has a sound feature \"{}\"", reading_.features[0]);
    if (reading_.way == Way::list || reading_.way == Way::sequence) {
      if (!dtype_) return choice.left_out.push_back(reading_.features[0]);
      finish_numbers();
    } else if (reading_.way == Way::class_name) {
      reading_.classes.assign(classes_.begin(), classes_.end());
    } else if (reading_.way != Way::joined) {
      field.shape = image_shape_.shape();
    }
    choice.readings.push_back(reading_);
    if (reading_.way == Way::padded_list || reading_.way == Way::sequence)
      choice.readings.push_back(
          {{field.name + "_length", DType::i32}, Way::length, reading_.features});
  }

 private:
  bool is_target() const { return reading_.field.name == kTargetField; }

  void add_steps(DType dtype, std::int64_t steps, std::int64_t width) {
    shortest_ = std::min(shortest_, steps);
    if (steps == 0 || width == 0) return;
    if (!dtype_) {
      dtype_ = dtype;
      width_ = width;
    }
    longest_ = std::max(longest_, steps);
  }

  void add_class(std::string_view name) {
    if (!name.empty() && is_text(name)) classes_.emplace(name);
    if (std::ssize(classes_) > kMostClasses) {
      fail<ArgumentError>("feature \"{}\" has over {} different texts, too many to be classes",
                          reading_.features[0], with_commas(kMostClasses));
    }
  }

  void finish_numbers() {
    const bool is_asked = given_shape_.rank() == (width_ == 1 ? 1 : 2);
    if (reading_.way == Way::list && !is_target() && (shortest_ < longest_ || is_asked))
      reading_.way = Way::padded_list;
    Field& field = reading_.field;
    field.dtype = *dtype_;
    if (reading_.way != Way::list || longest_ > 1)
      field.shape = {is_asked ? given_shape_[0] : longest_};
    if (width_ > 1) field.shape = field.shape.joined({width_});
    check_memory(fmt::format("a padded \"{}\"", field.name), static_cast<double>(byte_size(field)),
                 formats::kLongestRecord);
  }

  Reading reading_;
  CommonShape image_shape_;
  Shape given_shape_;
  bool has_begun_ = false;
  /// Whether the records leave their image's shape to the user.
  bool is_given_ = true;
  std::optional<DType> dtype_;
  std::int64_t shortest_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t longest_ = 0;
  std::int64_t width_ = 1;
  std::set<std::string, std::less<>> classes_;
};

void sort_by_field(std::vector<Reading>& readings) {
  const auto name = [](const Reading& reading) { return std::string_view(reading.field.name); };
  std::ranges::stable_sort(readings, {}, name);
  const auto twin = std::ranges::adjacent_find(readings, {}, name);
  if (twin == readings.end()) return;
  fail<DataError>("features \"{}\" and \"{}\" would both give the field \"{}\"", twin->features[0],
                  std::next(twin)->features[0], twin->field.name);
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

void measure_features(const Shards& shards, const FeatureRequest& request, FeatureChoice& choice) {
  std::vector<Measure> measures;
  for (Reading& reading : choice.readings) measures.emplace_back(std::move(reading), request);
  // A record that fails here is refused when it is read.
  for (std::int64_t index = 0; index < shards.size(); ++index) {
    if (std::ranges::all_of(measures, &Measure::is_settled)) break;
    shards.try_example(index, [&](const Example& example) {
      for (Measure& measure : measures) {
        if (!measure.is_settled()) measure.add(example);
      }
    });
  }
  choice.readings.clear();
  for (Measure& measure : measures) measure.finish(choice);
  if (choice.readings.empty()) fail<DataError>("none of its features holds any numbers");
  sort_by_field(choice.readings);
}

std::vector<std::string> usual_target(const Example& example) {
  for (const std::string_view name : kLabelNames) {
    if (has(example, name)) return {std::string(name)};
  }
  return {};
}

bool has_image(const Example& example) { return !find_images(example, {}, {}).empty(); }

bool is_text(std::string_view bytes) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && (byte < '\t' || byte > '\r');
  };
  return std::ranges::none_of(bytes, is_control) &&
         text::find_invalid_utf8(bytes) == std::string_view::npos;
}

}  // namespace covey::data
