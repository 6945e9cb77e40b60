#include "data/images/options.h"

namespace covey::data {
namespace {

template <class Kind>
Transform make() {
  return Kind{};
}

/// In the order of the variant.
constexpr Names<Transform (*)(), std::variant_size_v<Transform>> kTypes = {
    {{"resize", make<Resize>},
     {"scale_and_crop", make<ScaleAndCrop>},
     {"center_crop", make<CenterCrop>},
     {"pad", make<Pad>},
     {"random_crop", make<RandomCrop>},
     {"random_resized_crop", make<RandomResizedCrop>},
     {"random_flip", make<RandomFlip>},
     {"random_rotation", make<RandomRotation>},
     {"random_shift", make<RandomShift>},
     {"random_shear", make<RandomShear>},
     {"random_zoom", make<RandomZoom>},
     {"random_brightness", make<RandomBrightness>},
     {"random_contrast", make<RandomContrast>},
     {"random_saturation", make<RandomSaturation>},
     {"random_hue", make<RandomHue>},
     {"random_gamma", make<RandomGamma>},
     {"random_erasing", make<RandomErasing>},
     {"normalize", make<Normalize>},
     {"standardize", make<Standardize>}}};

struct OptionChecker {
  std::string_view name;
  Bounds bounds;

  void operator()(double number) const { bounds.check(name, number); }
  void operator()(std::int64_t number) const { bounds.check(name, number); }
  void operator()(Interpolation choice) const { name_of(kInterpolations, choice); }
  void operator()(Border choice) const { name_of(kBorders, choice); }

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

std::string type_of(const Transform& transform) {
  return std::string(kTypes[transform.index()].first);
}

Transform transform_of_type(std::string_view type) { return choose(kTypes, "transform", type)(); }

void check_options(const Transform& transform) {
  at_place(type_of(transform), [&] {
    for_each_option(transform, [](std::string_view name, const auto& value, const Bounds& bounds) {
      OptionChecker{name, bounds}(value);
    });
    const auto* resize = std::get_if<Resize>(&transform);
    if (resize != nullptr && (resize->size.height == 0) == (resize->shorter_side == 0))
      fail<ArgumentError>("give either size or shorter_side");
  });
}

}  // namespace covey::data
