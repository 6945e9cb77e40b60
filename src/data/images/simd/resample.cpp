#include "data/images/simd/resample.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/images/simd/resample.cpp"
#include <hwy/foreach_target.h>

#include "data/images/simd/pixels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::data::HWY_NAMESPACE {
namespace {

/// Rows that are filtered together, sharing weights and hiding each other's latency.
constexpr std::int64_t kBand = 4;

/// Calls `function` with `width` as a constant if it is among the usual ones, so that loops over
/// taps are unrolled.
template <class Function>
HWY_INLINE void with_width(std::int64_t width, const Function& function) {
  if (width == 2) return function(std::integral_constant<std::int64_t, 2>());
  if (width == 3) return function(std::integral_constant<std::int64_t, 3>());
  if (width == 4) return function(std::integral_constant<std::int64_t, 4>());
  function(width);
}

/// Filters `kBand` rows that lie `span` apart, and start at column `left`. A vector holds channels
/// of one pixel. Its spare lanes spill into the next pixel, which is written later.
template <class Width, class Channels>
HWY_NOINLINE void filter_across(const float* band, std::int64_t span, std::int64_t left,
                                const Taps& columns, Width width, Channels channels,
                                const std::array<float*, kBand>& results) {
  const FewFloats tag;
  const float* weights = columns.weights.data();
  const auto [to_a, to_b, to_c, to_d] = results;
  std::int64_t to = 0;
  for (const std::int64_t first : columns.firsts) {
    for (std::int64_t channel = 0; channel < channels; channel += kFewLanes) {
      const float* from = band + (first - left) * channels + channel;
      auto a = hn::Zero(tag), b = a, c = a, d = a;
      for (std::int64_t tap = 0; tap < width; ++tap, from += channels) {
        const auto weight = hn::Set(tag, weights[tap]);
        a = hn::MulAdd(weight, load(tag, from), a);
        b = hn::MulAdd(weight, load(tag, from + span), b);
        c = hn::MulAdd(weight, load(tag, from + 2 * span), c);
        d = hn::MulAdd(weight, load(tag, from + 3 * span), d);
      }
      store(tag, a, to_a + to + channel);
      store(tag, b, to_b + to + channel);
      store(tag, c, to_c + to + channel);
      store(tag, d, to_d + to + channel);
    }
    weights += width;
    to += channels;
  }
}

/// Writes the weighted sum of `width` rows. What is restricted can stay in registers.
template <class Width, class Element>
HWY_NOINLINE void filter_down(const float* const* HWY_RESTRICT rows,
                              const float* HWY_RESTRICT weights, Width width, std::int64_t length,
                              Element* HWY_RESTRICT to) {
  for_each_vector(length, [=](auto tag, std::int64_t i) HWY_ATTR {
    auto sum = hn::Zero(tag);
    for (std::int64_t tap = 0; tap < width; ++tap)
      sum = hn::MulAdd(hn::Set(tag, weights[tap]), load(tag, rows[tap] + i), sum);
    store(tag, sum, to + i);
  });
}

void hold_to_bytes(float* values, std::int64_t count) {
  for_each_vector(count, [=](auto tag, std::int64_t i) HWY_ATTR {
    store(tag, hn::Clamp(load(tag, values + i), hn::Zero(tag), hn::Set(tag, 255)), values + i);
  });
}

/// Filters the rows of an image as they come to be needed, and keeps only the latest.
template <class Element>
class FilteredRows {
 public:
  /// Up to `kept` neighbouring rows can be asked for at once.
  FilteredRows(const Tensor& image, const Taps& columns, std::int64_t kept)
      : pixels_(image.values<Element>().data()),
        height_(image.shape()[0]),
        channels_(image.shape()[2]),
        stride_(image.shape()[1] * channels_),
        columns_(columns),
        is_held_(image.dtype() == DType::u8 && std::ranges::min(columns.weights) < 0),
        left_(std::ranges::min(columns.firsts)),
        span_((std::ranges::max(columns.firsts) + columns.width - left_) * channels_),
        band_(kBand * span_ + kFewLanes),
        slots_(kept + kBand),
        slot_length_(std::ssize(columns.firsts) * channels_ + kLanes),
        ring_(slots_ * slot_length_) {}

  /// Points `rows` at those from `first` on, which is no less than it was the last time.
  void get(std::int64_t first, std::span<const float*> rows) {
    for (next_ = std::max(next_, first); next_ < first + std::ssize(rows); next_ += kBand)
      filter_band();
    std::int64_t slot = first % slots_;
    for (const float*& row : rows) {
      row = &ring_[slot * slot_length_];
      slot = slot + 1 == slots_ ? 0 : slot + 1;
    }
  }

 private:
  void filter_band() {
    std::array<float*, kBand> results{};
    for (std::int64_t row = 0; row < kBand; ++row) {
      const Element* from = pixels_ + std::min(next_ + row, height_ - 1) * stride_;
      convert(from + left_ * channels_, span_, &band_[row * span_]);
      results[row] = &ring_[(next_ + row) % slots_ * slot_length_];
    }
    with_width(columns_.width, [&](auto width) HWY_ATTR {
      constexpr std::integral_constant<std::int64_t, 3> kColour;
      if (channels_ == kColour)
        return filter_across(band_.data(), span_, left_, columns_, width, kColour, results);
      filter_across(band_.data(), span_, left_, columns_, width, channels_, results);
    });
    if (!is_held_) return;
    for (float* row : results) hold_to_bytes(row, slot_length_);
  }

  const Element* pixels_;
  std::int64_t height_;
  std::int64_t channels_;
  std::int64_t stride_;
  const Taps& columns_;
  /// Whether results may overshoot what bytes can hold.
  bool is_held_;
  /// The first column that is read, and the number of elements from there on.
  std::int64_t left_;
  std::int64_t span_;
  std::vector<float> band_;
  std::int64_t slots_;
  std::int64_t slot_length_;
  std::vector<float> ring_;
  std::int64_t next_ = 0;
};

template <class Element>
void resample_as(const Tensor& image, const Taps& rows, const Taps& columns, Tensor& result) {
  FilteredRows<Element> filtered(image, columns, rows.width);
  const std::int64_t height = result.shape()[0];
  const std::int64_t stride = result.size() / height;
  const bool goes_up = rows.firsts.front() > rows.firsts.back();
  Element* to = result.mutable_values<Element>().data();
  std::vector<const float*> window(rows.width);
  for (std::int64_t done = 0; done < height; ++done) {
    const std::int64_t row = goes_up ? height - 1 - done : done;
    filtered.get(rows.firsts[row], window);
    with_width(rows.width, [&](auto width) HWY_ATTR {
      filter_down(window.data(), &rows.weights[row * width], width, stride, to + row * stride);
    });
  }
}

void resample_image(const Tensor& image, const Taps& rows, const Taps& columns, Tensor& result) {
  if (image.dtype() == DType::u8) return resample_as<std::uint8_t>(image, rows, columns, result);
  resample_as<float>(image, rows, columns, result);
}

/// Blends the pixels at the top left, top right, bottom left and bottom right of a point.
template <class Element>
HWY_INLINE void blend(const std::array<const Element*, 4>& corners, float right, float down,
                      std::int64_t channels, float* to) {
  const FewFloats tag;
  const auto between = [&](auto from, auto until, float share) HWY_ATTR {
    return hn::MulAdd(hn::Sub(until, from), hn::Set(tag, share), from);
  };
  for (std::int64_t i = 0; i < channels; i += kFewLanes) {
    const auto top = between(load(tag, corners[0] + i), load(tag, corners[1] + i), right);
    const auto bottom = between(load(tag, corners[2] + i), load(tag, corners[3] + i), right);
    store(tag, between(top, bottom, down), to + i);
  }
}

template <class Element>
void warp_as(const Tensor& image, const Warp& warp, Tensor& result) {
  const Size2d size(image.shape()[0], image.shape()[1]);
  const std::int64_t channels = image.shape()[2];
  const std::int64_t stride = size.width * channels;
  // The constant follows the pixels, and with it the room for a vector's spare lanes.
  std::vector<Element> pixels(image.size() + channels + kFewLanes, static_cast<Element>(warp.fill));
  std::ranges::copy(image.values<Element>(), pixels.begin());
  const Element* first = pixels.data();
  const Element* constant = first + image.size();
  const auto pixel_at = [&](std::int64_t row, std::int64_t column) {
    const std::int64_t y = bordered(row, size.height, warp.border);
    const std::int64_t x = bordered(column, size.width, warp.border);
    return y == kOutside || x == kOutside ? constant : first + y * stride + x * channels;
  };
  std::vector<float> blended(stride + kFewLanes);
  for (std::int64_t row = 0; row < size.height; ++row) {
    for (std::int64_t column = 0; column < size.width; ++column) {
      const Point origin = warp.origin_of(row, column, size);
      const Point corner{std::floor(origin.x), std::floor(origin.y)};
      const auto x = static_cast<std::int64_t>(corner.x);
      const auto y = static_cast<std::int64_t>(corner.y);
      blend<Element>(
          {pixel_at(y, x), pixel_at(y, x + 1), pixel_at(y + 1, x), pixel_at(y + 1, x + 1)},
          static_cast<float>(origin.x - corner.x), static_cast<float>(origin.y - corner.y),
          channels, &blended[column * channels]);
    }
    convert(blended.data(), stride, &result.mutable_values<Element>()[row * stride]);
  }
}

void warp_image(const Tensor& image, const Warp& warp, Tensor& result) {
  if (image.dtype() == DType::u8) return warp_as<std::uint8_t>(image, warp, result);
  warp_as<float>(image, warp, result);
}

}  // namespace
}  // namespace covey::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::data {

HWY_EXPORT(resample_image);
HWY_EXPORT(warp_image);

Tensor resample(const Tensor& image, const Taps& rows, const Taps& columns) {
  Tensor result = Tensor::uninitialized(
      image.dtype(), {std::ssize(rows.firsts), std::ssize(columns.firsts), image.shape()[2]});
  HWY_DYNAMIC_DISPATCH(resample_image)(image, rows, columns, result);
  return result;
}

Tensor warp_bilinear(const Tensor& image, const Warp& warp) {
  Tensor result = Tensor::uninitialized(image.dtype(), image.shape());
  HWY_DYNAMIC_DISPATCH(warp_image)(image, warp, result);
  return result;
}

}  // namespace covey::data
#endif
