// Finds the shapes that fit all records, and the names of their classes.

#include <algorithm>
#include <limits>
#include <set>

#include "base/quota.h"
#include "data/records/features.h"
#include "data/records/image_sizes.h"
#include "data/survey.h"
#include "formats/image.h"

namespace covey::data {
namespace {

using formats::Example;
using formats::Feature;
using Way = Reading::Way;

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

}  // namespace covey::data
