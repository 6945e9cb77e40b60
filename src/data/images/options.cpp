#include "data/images/options.h"

namespace covey::data {
namespace {

struct OptionChecker {
  std::string_view name;
  Bounds bounds;

  void operator()(double number) const { bounds.check(name, number); }
  void operator()(std::int64_t number) const { bounds.check(name, number); }
  void operator()(HasChoices auto choice) const { name_of_choice(choice); }

  void operator()(const Size2d& size) const {
    bounds.check(name, size.height);
    bounds.check(name, size.width);
    const bool is_lopsided = (size.height == 0) != (size.width == 0);
    if (is_lopsided || size.height * size.width > formats::kMostPixels) {
      fail<ArgumentError>("{} is [{}, {}], but must have from 1 to 2^28 pixels", name, size.height,
                          size.width);
    }
  }

  void operator()(const Padding& padding) const {
    if (padding.is_same()) fail<ArgumentError>("{} must be given in pixels", name);
    for (const std::int64_t pixels : padding.cells()) bounds.check(name, pixels);
  }

  void operator()(const Range& range) const {
    bounds.check(fmt::format("the high end of {}", name), range.high);
    bounds.check(fmt::format("the low end of {}", name), range.low);
    if (range.low > range.high) {
      fail<ArgumentError>("{} is [{}, {}], but the lower number must come first", name, range.low,
                          range.high);
    }
  }

  void operator()(const std::vector<double>& numbers) const {
    if (numbers.empty()) fail<ArgumentError>("{} needs one number, or one for each channel", name);
    for (const double number : numbers) bounds.check(name, number);
  }
};

}  // namespace

Names<Transform, std::variant_size_v<Transform>> choices_of(Of<Transform>) {
  return {{{"resize", Resize{}},
           {"scale_and_crop", ScaleAndCrop{}},
           {"center_crop", CenterCrop{}},
           {"pad", Pad{}},
           {"random_crop", RandomCrop{}},
           {"random_resized_crop", RandomResizedCrop{}},
           {"random_flip", RandomFlip{}},
           {"random_rotation", RandomRotation{}},
           {"random_shift", RandomShift{}},
           {"random_shear", RandomShear{}},
           {"random_zoom", RandomZoom{}},
           {"random_brightness", RandomBrightness{}},
           {"random_contrast", RandomContrast{}},
           {"random_saturation", RandomSaturation{}},
           {"random_hue", RandomHue{}},
           {"random_gamma", RandomGamma{}},
           {"random_erasing", RandomErasing{}},
           {"normalize", Normalize{}},
           {"standardize", Standardize{}}}};
}

Transform transform_of_type(std::string_view type) {
  return choose(choices_of(Of<Transform>()), "transform", type);
}

void check_options(const Transform& transform) {
  at_place(type_of(transform), [&] {
    for_each_transform_option(transform, [](const auto& row, const auto& value) {
      OptionChecker{row.name, row.bounds}(value);
    });
    const auto* resize = std::get_if<Resize>(&transform);
    if (resize != nullptr && (resize->size.height == 0) == (resize->shorter_side == 0))
      fail<ArgumentError>("give either size or shorter_side");
  });
}

}  // namespace covey::data
