#include "formats/array_layout.h"

#include <cstring>

#include "base/axis.h"
#include "base/fail.h"
#include "base/quota.h"
#include "base/wording.h"

namespace covey::formats {

std::string ArrayLayout::describe() const { return fmt::format("an array of shape {}", shape); }

void ArrayLayout::require_room(double capacity) const {
  if (static_cast<double>(byte_size()) <= capacity) return;
  fail<DataError>("the file is cut short: it cannot hold the {} bytes of {}",
                  with_commas(byte_size()), describe());
}

Tensor to_row_major(const Tensor& raw, const ArrayLayout& layout) {
  if (!layout.is_column_major) return raw;
  const Shape& shape = layout.shape;
  const std::size_t element_bytes = layout.format.bytes;
  Strides strides{1};
  for (int axis = 1; axis < shape.rank(); ++axis)
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  Tensor result = Tensor::uninitialized(DType::u8, raw.shape());
  for (std::int64_t i = 0, size = shape.size(); i < size; ++i) {
    std::memcpy(result.mutable_bytes() + i * element_bytes,
                raw.bytes() + strided_offset(i, shape, strides) * element_bytes, element_bytes);
  }
  return result;
}

Tensor read_array(ByteStream& stream, const ArrayLayout& layout) {
  const std::string what = layout.describe();
  layout.require_room(stream.capacity());
  check_memory(what, static_cast<double>(layout.byte_size()), machine_memory());
  Tensor raw = Tensor::uninitialized(DType::u8, {layout.byte_size()});
  stream.read_all({raw.mutable_bytes(), raw.byte_size()}, what);
  stream.require_end(what);
  return decode_elements(to_row_major(raw, layout), layout.format, layout.shape);
}

}  // namespace covey::formats
