#include "covey/shape.h"

#include <algorithm>

#include "base/axis.h"
#include "base/fail.h"

namespace covey {

Shape::Shape(std::initializer_list<std::int64_t> sizes)
    : Shape(std::span(sizes.begin(), sizes.size())) {}

Shape::Shape(std::span<const std::int64_t> sizes) {
  for (const std::int64_t size : sizes) append(size);
}

void Shape::append(std::int64_t size) {
  if (rank_ == kMaxRank) fail<ShapeError>("a shape is limited to {} axes", kMaxRank);
  if (size < kAny) fail<ShapeError>("a shape cannot have the size {}", size);
  sizes_[rank_++] = size;

  // With this bound no product of sizes overflows, even as a count of bytes.
  constexpr double kMostElements = 0x1p56;
  double elements = 1;
  for (const std::int64_t each : *this) elements *= std::max(1.0, static_cast<double>(each));
  if (elements > kMostElements) {
    fail<MemoryLimitError>("shape {} is too large for any memory: the limit is 2^56 elements",
                           *this);
  }
}

std::int64_t Shape::operator[](int axis) const { return sizes_[resolve_axis(axis, *this)]; }

bool Shape::is_known() const { return std::find(begin(), end(), kAny) == end(); }

std::int64_t Shape::size() const {
  std::int64_t product = 1;
  for (const std::int64_t size : *this) {
    if (size == kAny) return kAny;
    product *= size;
  }
  return product;
}

Shape Shape::with(int axis, std::int64_t size) const {
  auto sizes = sizes_;
  sizes[resolve_axis(axis, *this)] = size;
  return Shape(std::span(sizes).first(rank_));
}

Shape Shape::slice(int first, int last) const {
  Shape result;
  for (int axis = std::max(first, 0); axis < std::min(last, rank_); ++axis) {
    result.sizes_[result.rank_++] = sizes_[axis];
  }
  return result;
}

Shape Shape::joined(const Shape& other) const {
  Shape result = *this;
  for (const std::int64_t size : other) result.append(size);
  return result;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t size : shape) {
    if (text.size() > 1) text += ", ";
    text += size == kAny ? "?" : std::to_string(size);
  }
  return text + "]";
}

int resolve_axis(std::int64_t axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    fail<ShapeError>("shape {} has no axis {}", shape, axis);
  }
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

Strides row_major_strides(const Shape& shape) {
  Strides strides{};
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Strides broadcast_strides(const Shape& shape, const Shape& target) {
  const Strides own = row_major_strides(shape);
  Strides strides{};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) strides[target.rank() - shape.rank() + axis] = own[axis];
  }
  return strides;
}

std::int64_t strided_offset(std::int64_t index, const Shape& shape, const Strides& strides) {
  std::int64_t offset = 0;
  for (int axis = shape.rank() - 1; axis >= 0 && index > 0; --axis) {
    const std::int64_t size = shape.begin()[axis];
    offset += index % size * strides[axis];
    index /= size;
  }
  return offset;
}

bool compatible(const Shape& a, const Shape& b) {
  return std::ranges::equal(
      a, b, [](std::int64_t x, std::int64_t y) { return x == y || x == kAny || y == kAny; });
}

}  // namespace covey
