#include "data/records/image_sizes.h"

#include <type_traits>

namespace covey::data {
namespace {

/// The luma of ITU-R 601, which JPEG and Pillow use.
template <class T>
T grey_of(const T* pixel) {
  if constexpr (std::is_same_v<T, float>) {
    return 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];
  } else {
    return static_cast<T>((299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000);
  }
}

template <class T>
Tensor converted(const Tensor& image, std::int64_t channels) {
  Tensor result = Tensor::uninitialized(image.dtype(), image.shape().with(2, channels));
  const T* from = image.values<T>().data();
  const std::span<T> to = result.mutable_values<T>();
  for (std::size_t i = 0; i < to.size(); ++i)
    to[i] = channels == 3 ? from[i / 3] : grey_of(from + 3 * i);
  return result;
}

}  // namespace

bool is_grey_or_colour(const Shape& shape) {
  return shape.rank() == 3 && (shape[2] == 1 || shape[2] == 3);
}

Shape with_channels(const Shape& shape, std::int64_t channels) {
  return channels != 0 && is_grey_or_colour(shape) ? shape.with(2, channels) : shape;
}

Tensor in_channels_of(const Field& field, const Tensor& image) {
  if (!is_grey_or_colour(field.shape) || !is_grey_or_colour(image.shape())) return image;
  const std::int64_t channels = field.shape[2];
  if (image.shape()[2] == channels) return image;
  if (image.dtype() == DType::u8) return converted<std::uint8_t>(image, channels);
  return image.dtype() == DType::f32 ? converted<float>(image, channels) : image;
}

void CommonShape::add(const Shape& shape) {
  if (!shape_) shape_ = shape;
  if (shape == *shape_ || shape.rank() != shape_->rank()) return;
  const bool is_mixed = is_grey_or_colour(shape) && is_grey_or_colour(*shape_);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != (*shape_)[axis])
      shape_ = shape_->with(axis, is_mixed && axis == 2 ? 3 : kAny);
  }
}

bool CommonShape::is_settled() const {
  return shape_ && with_channels(*shape_, channels_ == 0 ? 0 : 3) == Shape{kAny, kAny, 3};
}

}  // namespace covey::data
