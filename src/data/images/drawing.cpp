// What each transform draws, and what it then does to an image and its masks.

#include "data/images/drawing.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/portable_math.h"
#include "base/random.h"
#include "data/images/inference.h"
#include "data/images/options.h"
#include "data/images/tones.h"

namespace covey::data {
namespace {

using formats::Box;

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

/// The random numbers of one transform for one image.
class Draws {
 public:
  Draws(std::uint64_t key, std::uint64_t stream) : key_(key), stream_(stream) {}

  /// From 0 up to but not including 1.
  double uniform() {
    const PhiloxBlock bits = philox(count_++, stream_, key_);
    return static_cast<double>(std::uint64_t{bits[0]} << 21U | bits[1] >> 11U) * 0x1p-53;
  }

  double within(Range range) { return range.low + (range.high - range.low) * uniform(); }
  bool happens(double probability) { return uniform() < probability; }

  /// A box of `size` anywhere within `whole`.
  Box place(Size2d size, Size2d whole) {
    const auto up_to = [&](std::int64_t most) {
      return static_cast<std::int64_t>(uniform() * static_cast<double>(most + 1));
    };
    return {up_to(whole.height - size.height), up_to(whole.width - size.width), size.height,
            size.width};
  }

  /// A box with a share of `whole`'s area, if one of a few tries fits. A ratio is as likely as its
  /// inverse.
  std::optional<Box> box(Size2d whole, Range area, Range ratio) {
    constexpr int kTries = 10;
    for (int attempt = 0; attempt < kTries; ++attempt) {
      const double pixels = static_cast<double>(whole.height * whole.width) * within(area);
      const double wideness =
          portable::exp(within({portable::log(ratio.low), portable::log(ratio.high)}));
      const Size2d size(std::llround(std::sqrt(pixels / wideness)),
                        std::llround(std::sqrt(pixels * wideness)));
      if (size.height > 0 && size.height <= whole.height && size.width > 0 &&
          size.width <= whole.width) {
        return place(size, whole);
      }
    }
    return std::nullopt;
  }

 private:
  std::uint64_t key_;
  std::uint64_t stream_;
  std::uint64_t count_ = 0;
};

/// Half a pixel goes to the even side, as in torchvision, whose trained weights people bring.
Box centred(Size2d size, Size2d whole) {
  const auto half = [](std::int64_t spare) { return spare / 2 + (spare % 4 == 3 ? 1 : 0); };
  return {half(whole.height - size.height), half(whole.width - size.width), size.height,
          size.width};
}

/// The largest size within `whole` whose width is within `ratio` times its height.
Size2d largest_within(Size2d whole, Range ratio) {
  const auto at_most = [](std::int64_t most, double length) {
    return std::clamp<std::int64_t>(std::llround(length), 1, most);
  };
  return {at_most(whole.height, static_cast<double>(whole.width) / ratio.low),
          at_most(whole.width, static_cast<double>(whole.height) * ratio.high)};
}

/// Applies one transform.
class Step {
 public:
  Step(Scene& scene, Size2d after, Draws draws)
      : scene_(scene), image_(scene.image), before_(image_.size()), after_(after), draws_(draws) {}

  void operator()(const Resize& options) { resize(after_, options.interpolation); }
  void operator()(const CenterCrop&) { crop(centred(after_, before_)); }
  void operator()(const Pad& options) { pad(options); }

  void operator()(const ScaleAndCrop& options) {
    resize(covering_size(before_, after_), options.interpolation);
    crop(centred(after_, image_.size()));
  }

  void operator()(const RandomCrop& options) {
    pad(options);
    crop(draws_.place(after_, image_.size()));
  }

  void operator()(const RandomResizedCrop& options) {
    crop(draws_.box(before_, options.area, options.ratio)
             .value_or(centred(largest_within(before_, options.ratio), before_)));
    resize(after_, options.interpolation);
  }

  void operator()(const RandomFlip& options) {
    const bool horizontally = draws_.happens(options.horizontal);
    const bool vertically = draws_.happens(options.vertical);
    for_each_canvas([&](Canvas& canvas) { canvas.flip(horizontally, vertically); });
  }

  void operator()(const RandomRotation& options) {
    const double angle = draws_.within(options.degrees) * kRadiansPerDegree;
    warp({portable::cos(angle), -portable::sin(angle), portable::sin(angle), portable::cos(angle)},
         options);
  }

  void operator()(const RandomShift& options) {
    // By whole pixels, which leaves the image sharp.
    const auto pixels = [&](Range share, std::int64_t length) {
      return std::round(draws_.within(share) * static_cast<double>(length));
    };
    warp({.shift = {-pixels(options.horizontal, before_.width),
                    -pixels(options.vertical, before_.height)}},
         options);
  }

  void operator()(const RandomShear& options) {
    warp({.xy = portable::tan(draws_.within(options.degrees) * kRadiansPerDegree)}, options);
  }

  void operator()(const RandomZoom& options) {
    const double step = 1 / factor(options);
    warp({.xx = step, .yy = step}, options);
  }

  void operator()(const RandomBrightness& options) { change(scale_brightness, factor(options)); }
  void operator()(const RandomContrast& options) { change(scale_contrast, factor(options)); }
  void operator()(const RandomGamma& options) { change(raise_to_power, factor(options)); }

  void operator()(const RandomSaturation& options) {
    if (image_.channels() == 3) change(scale_saturation, static_cast<float>(factor(options)));
  }

  void operator()(const RandomHue& options) {
    if (image_.channels() == 3) change(turn_hue, static_cast<float>(draws_.within(options.amount)));
  }

  void operator()(const RandomErasing& options) {
    if (!draws_.happens(options.probability)) return;
    if (const std::optional box = draws_.box(before_, options.area, options.ratio))
      change(erase, *box, options.fill);
  }

  void operator()(const Normalize& options) { map(normalizing_map(options, image_.dtype())); }
  void operator()(const Standardize&) { map(standardizing_map(image_.pixels())); }

 private:
  void for_each_canvas(const auto& function) {
    function(image_);
    for (Canvas& mask : scene_.masks) function(mask);
  }

  void crop(const Box& box) {
    for_each_canvas([&](Canvas& canvas) { canvas.crop(box); });
  }

  void resize(Size2d size, Interpolation interpolation) {
    for_each_canvas([&](Canvas& canvas) { canvas.resize(size, interpolation); });
  }

  void pad(const auto& options) {
    for_each_canvas(
        [&](Canvas& canvas) { canvas.pad(options.padding, options.border, options.fill); });
  }

  void warp(const Affine& origin, const auto& options) {
    for_each_canvas([&](Canvas& canvas) { canvas.warp(origin, options.border, options.fill); });
  }

  void change(const auto& function, const auto&... arguments) {
    image_ = Canvas(function(image_.pixels(), arguments...));
    for (Canvas& mask : scene_.masks) mask.end_warps();
  }

  void map(LinearMap linear) {
    image_.map(std::move(linear));
    for (Canvas& mask : scene_.masks) mask.end_warps();
  }

  double factor(const auto& options) { return 1 + draws_.within(options.amount); }

  Scene& scene_;
  Canvas& image_;
  Size2d before_;
  Size2d after_;
  Draws draws_;
};

}  // namespace

void Scene::add_mask(Canvas mask, std::int64_t fill) {
  const Shape own{mask.size().height, mask.size().width};
  const Shape expected{image.size().height, image.size().width};
  if (own != expected) fail<DataError>("a mask is {}, but its image is {}", own, expected);
  mask.make_mask(fill);
  masks.push_back(std::move(mask));
}

void apply_transforms(std::span<const Transform> transforms, std::uint64_t key,
                      std::int64_t earlier_draws, Scene& scene) {
  std::uint64_t stream = earlier_draws;
  for (const Transform& transform : transforms) {
    const Size2d after =
        at_place(type_of(transform), [&] { return size_after(transform, scene.image.size()); });
    std::visit(Step(scene, after, Draws(key, stream)), transform);
    if (is_random(transform)) ++stream;
  }
}

}  // namespace covey::data
