#include "data/images/tones.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/portable_math.h"

namespace covey::data {
namespace {

LinearMap uniform_map(double scale, double shift) {
  return {{static_cast<float>(scale)}, {static_cast<float>(shift)}};
}

Tensor mapped(const Tensor& image, const LinearMap& map) {
  Tensor result = Tensor::uninitialized(image.dtype(), image.shape());
  map_linearly(image, map, result);
  return result;
}

double average(const std::vector<double>& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
}

template <class Element>
void paint(Tensor& image, const formats::Box& box, double value) {
  const std::int64_t channels = image.shape()[2];
  for (std::int64_t row = box.top; row < box.top + box.height; ++row) {
    const std::int64_t first = (row * image.shape()[1] + box.left) * channels;
    std::ranges::fill(image.mutable_values<Element>().subspan(first, box.width * channels),
                      static_cast<Element>(value));
  }
}

}  // namespace

double stored_value(double value, DType dtype) {
  return dtype == DType::u8 ? std::round(255 * value) : value;
}

Tensor scale_brightness(const Tensor& image, double factor) {
  return mapped(image, uniform_map(factor, 0));
}

Tensor scale_contrast(const Tensor& image, double factor) {
  const std::vector<double> means = moments_of(image).means;
  const double grey = means.size() == kLuma.size()
                          ? std::inner_product(means.begin(), means.end(), kLuma.begin(), 0.0)
                          : average(means);
  return mapped(image, uniform_map(factor, (1 - factor) * grey));
}

Tensor raise_to_power(const Tensor& image, double exponent) {
  const auto raised = [power = static_cast<float>(exponent)](float value) {
    return std::copysign(static_cast<float>(portable::pow(std::abs(value), power)), value);
  };
  Tensor result = Tensor::uninitialized(image.dtype(), image.shape());
  if (image.dtype() == DType::f32) {
    std::ranges::transform(image.values<float>(), result.mutable_values<float>().begin(), raised);
    return result;
  }
  std::array<std::uint8_t, 256> table{};
  for (std::size_t level = 0; level < table.size(); ++level)
    table[level] = std::lround(255 * raised(static_cast<float>(level) / 255));
  std::ranges::transform(image.values<std::uint8_t>(),
                         result.mutable_values<std::uint8_t>().begin(),
                         [&](std::uint8_t level) { return table[level]; });
  return result;
}

Tensor erase(const Tensor& image, const formats::Box& box, double fill) {
  Tensor result = image.clone();
  const double value = stored_value(fill, image.dtype());
  (image.dtype() == DType::u8 ? paint<std::uint8_t> : paint<float>)(result, box, value);
  return result;
}

LinearMap normalizing_map(const Normalize& normalize, DType dtype) {
  const auto& [means, deviations] = normalize;
  LinearMap map;
  for (std::size_t channel = 0; channel < std::max(means.size(), deviations.size()); ++channel) {
    const double deviation = deviations[channel % deviations.size()];
    map.scales.push_back(static_cast<float>(1 / (full_scale(dtype) * deviation)));
    map.shifts.push_back(static_cast<float>(-means[channel % means.size()] / deviation));
  }
  return map;
}

LinearMap standardizing_map(const Tensor& image) {
  const double mean = average(moments_of(image).means);
  const double deviation = std::sqrt(average(moments_of(image, mean).mean_squares));
  // What is left of a flat image is rounding error, which is not to be magnified.
  if (deviation <= 1e-7 * std::abs(mean)) return uniform_map(0, 0);
  return uniform_map(1 / deviation, -mean / deviation);
}

LinearMap mean_subtracting_map(const Tensor& mean, Size2d size, DType dtype) {
  const auto scale = static_cast<float>(1 / full_scale(dtype));
  LinearMap map;
  if (mean.shape()[0] == size.height && mean.shape()[1] == size.width) {
    map.shifts.assign(mean.values<float>().begin(), mean.values<float>().end());
  } else {
    for (const double value : moments_of(mean).means)
      map.shifts.push_back(static_cast<float>(value));
  }
  for (float& shift : map.shifts) shift *= -scale;
  map.scales.assign(map.shifts.size(), scale);
  return map;
}

}  // namespace covey::data
