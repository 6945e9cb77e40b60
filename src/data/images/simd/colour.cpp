#include "data/images/simd/colour.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/images/simd/colour.cpp"
#include <hwy/foreach_target.h>

#include "data/images/simd/pixels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::data::HWY_NAMESPACE {
namespace {

/// A pattern over channels that is repeated this often fills whole vectors of any width.
constexpr std::int64_t kRepeats = 64;

std::vector<float> repeated(const std::vector<float>& pattern, std::int64_t length) {
  std::vector<float> numbers;
  numbers.reserve(length);
  while (std::ssize(numbers) < length)
    numbers.insert(numbers.end(), pattern.begin(), pattern.end());
  return numbers;
}

template <class From, class To>
void map_as(const Tensor& image, const LinearMap& map, Tensor& result) {
  const std::int64_t period = std::min(std::ssize(map.scales) * kRepeats, image.size());
  const LinearMap longer{repeated(map.scales, period), repeated(map.shifts, period)};
  const float* scales = longer.scales.data();
  const float* shifts = longer.shifts.data();
  for (std::int64_t first = 0; first < image.size(); first += period) {
    const From* from = &image.values<From>()[first];
    To* to = &result.mutable_values<To>()[first];
    for_each_vector(std::min(period, image.size() - first), [=](auto tag, std::int64_t i) HWY_ATTR {
      store(tag, hn::MulAdd(load(tag, from + i), load(tag, scales + i), load(tag, shifts + i)),
            to + i);
    });
  }
}

void map_image(const Tensor& image, const LinearMap& map, Tensor& result) {
  if (image.dtype() == DType::f32) return map_as<float, float>(image, map, result);
  if (result.dtype() == DType::f32) return map_as<std::uint8_t, float>(image, map, result);
  map_as<std::uint8_t, std::uint8_t>(image, map, result);
}

/// Each place in a period has sums of its own, so the compiler can use vectors without reordering.
template <class Element>
void measure_as(const Tensor& image, double offset, Moments& moments) {
  const std::int64_t channels = image.shape()[2];
  const std::int64_t period = channels * kRepeats;
  std::vector<double> sums(period);
  std::vector<double> squares(period);
  for (std::int64_t first = 0; first < image.size(); first += period) {
    const Element* from = &image.values<Element>()[first];
    const std::int64_t count = std::min(period, image.size() - first);
    for (std::int64_t i = 0; i < count; ++i) {
      const double value = from[i] - offset;
      sums[i] += value;
      squares[i] += value * value;
    }
  }
  const auto pixels = static_cast<double>(image.shape()[0] * image.shape()[1]);
  for (std::int64_t i = 0; i < period; ++i) {
    moments.means[i % channels] += sums[i] / pixels;
    moments.mean_squares[i % channels] += squares[i] / pixels;
  }
}

void measure_image(const Tensor& image, double offset, Moments& moments) {
  if (image.dtype() == DType::u8) return measure_as<std::uint8_t>(image, offset, moments);
  measure_as<float>(image, offset, moments);
}

/// `change(tag, red, green, blue)` alters its vectors.
template <class Element, class Change>
void change_colours_as(const Tensor& image, Tensor& result, const Change& change) {
  const Element* from = image.values<Element>().data();
  Element* to = result.mutable_values<Element>().data();
  for_each_vector(image.size() / 3, [&](auto tag, std::int64_t i) HWY_ATTR {
    const hn::Rebind<Element, decltype(tag)> stored;
    auto first = hn::Zero(stored), second = first, third = first;
    hn::LoadInterleaved3(stored, from + 3 * i, first, second, third);
    auto red = widened(tag, first), green = widened(tag, second), blue = widened(tag, third);
    change(tag, red, green, blue);
    hn::StoreInterleaved3(narrowed<Element>(tag, red), narrowed<Element>(tag, green),
                          narrowed<Element>(tag, blue), stored, to + 3 * i);
  });
}

template <class Change>
void change_colours(const Tensor& image, Tensor& result, const Change& change) {
  if (image.dtype() == DType::u8) return change_colours_as<std::uint8_t>(image, result, change);
  change_colours_as<float>(image, result, change);
}

void saturate_image(const Tensor& image, float factor, Tensor& result) {
  change_colours(image, result, [=](auto tag, auto& red, auto& green, auto& blue) HWY_ATTR {
    const auto grey = red * hn::Set(tag, kLuma[0]) + green * hn::Set(tag, kLuma[1]) +
                      blue * hn::Set(tag, kLuma[2]);
    red = hn::MulAdd(red - grey, hn::Set(tag, factor), grey);
    green = hn::MulAdd(green - grey, hn::Set(tag, factor), grey);
    blue = hn::MulAdd(blue - grey, hn::Set(tag, factor), grey);
  });
}

/// Hues are counted in sixths of a turn. A pixel's largest and smallest values stay as they are.
void turn_image(const Tensor& image, float turns, Tensor& result) {
  change_colours(image, result, [=](auto tag, auto& red, auto& green, auto& blue) HWY_ATTR {
    const auto number = [&](float value) HWY_ATTR { return hn::Set(tag, value); };
    const auto largest = hn::Max(red, hn::Max(green, blue));
    const auto chroma = largest - hn::Min(red, hn::Min(green, blue));
    const auto spread =
        hn::IfThenElse(red == largest, green - blue,
                       hn::IfThenElse(green == largest, blue - red + number(2) * chroma,
                                      red - green + number(4) * chroma));
    const auto hue = spread / hn::IfThenElse(chroma == number(0), number(1), chroma);
    const auto channel = [&](float phase) HWY_ATTR {
      const auto unwound = hue + number(6 * turns + phase);
      const auto angle = unwound - number(6) * hn::Floor(unwound * number(1.0F / 6));
      return largest - chroma * hn::Clamp(hn::Min(angle, number(4) - angle), number(0), number(1));
    };
    red = channel(5);
    green = channel(3);
    blue = channel(1);
  });
}

}  // namespace
}  // namespace covey::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::data {

HWY_EXPORT(map_image);
HWY_EXPORT(measure_image);
HWY_EXPORT(saturate_image);
HWY_EXPORT(turn_image);

void map_linearly(const Tensor& image, const LinearMap& map, Tensor& result) {
  HWY_DYNAMIC_DISPATCH(map_image)(image, map, result);
}

Moments moments_of(const Tensor& image, double offset) {
  Moments moments{std::vector<double>(image.shape()[2]), std::vector<double>(image.shape()[2])};
  HWY_DYNAMIC_DISPATCH(measure_image)(image, offset, moments);
  return moments;
}

Tensor scale_saturation(const Tensor& image, float factor) {
  Tensor result = Tensor::uninitialized(image.dtype(), image.shape());
  HWY_DYNAMIC_DISPATCH(saturate_image)(image, factor, result);
  return result;
}

Tensor turn_hue(const Tensor& image, float turns) {
  Tensor result = Tensor::uninitialized(image.dtype(), image.shape());
  HWY_DYNAMIC_DISPATCH(turn_image)(image, turns, result);
  return result;
}

}  // namespace covey::data
#endif
