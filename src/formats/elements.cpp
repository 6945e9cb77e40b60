#include "formats/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "base/fail.h"

namespace covey::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

float from_half(std::uint16_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 31U);
  const auto fraction = static_cast<float>(bits & 1023U);
  float magnitude =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                              : std::numeric_limits<float>::quiet_NaN();
  }
  return (bits >> 15U) != 0 ? -magnitude : magnitude;
}

float from_brain_float(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

std::int64_t from_unsigned(std::uint64_t value) {
  if (!std::in_range<std::int64_t>(value)) fail<DataError>("{} is too large for i64", value);
  return static_cast<std::int64_t>(value);
}

template <class From, class To, class Convert = std::identity>
Tensor widened(const Tensor& raw, const Shape& shape, Convert convert = {}) {
  Tensor result = Tensor::uninitialized(dtype_of<To>(), shape);
  const std::span stored(reinterpret_cast<const From*>(raw.bytes()), result.size());
  std::ranges::transform(stored, result.mutable_values<To>().begin(), convert);
  return result;
}

}  // namespace

bool ElementFormat::is_supported() const {
  if (bytes > 8 || !std::has_single_bit(bytes)) return false;
  return kind == 'i' || kind == 'u' || (kind == 'f' && bytes > 1) || (kind == 'b' && bytes == 1);
}

ElementFormat element_format(DType dtype) {
  char kind = 'f';
  if (dtype == DType::i32 || dtype == DType::i64) kind = 'i';
  if (dtype == DType::u8) kind = 'u';
  if (dtype == DType::boolean) kind = 'b';
  return {kind, size_of(dtype)};
}

Tensor decode_elements(Tensor raw, const ElementFormat& format, const Shape& shape) {
  if (format.big_endian && format.bytes > 1) {
    for (std::size_t start = 0; start < raw.byte_size(); start += format.bytes) {
      std::reverse(raw.mutable_bytes() + start, raw.mutable_bytes() + start + format.bytes);
    }
  }
  for (const DType dtype : {DType::f32, DType::f64, DType::i32, DType::i64, DType::u8}) {
    if (element_format(dtype) == ElementFormat{format.kind, format.bytes}) {
      return Tensor::borrow(dtype, shape, raw.bytes(), std::make_shared<Tensor>(raw));
    }
  }
  if (format == kBrainFloat) return widened<std::uint16_t, float>(raw, shape, from_brain_float);
  if (format.kind == 'b') return widened<std::uint8_t, bool>(raw, shape);
  if (format.kind == 'f') return widened<std::uint16_t, float>(raw, shape, from_half);
  if (format.kind == 'i') {
    return format.bytes == 1 ? widened<std::int8_t, std::int32_t>(raw, shape)
                             : widened<std::int16_t, std::int32_t>(raw, shape);
  }
  if (format.bytes == 2) return widened<std::uint16_t, std::int32_t>(raw, shape);
  return format.bytes == 4 ? widened<std::uint32_t, std::int64_t>(raw, shape)
                           : widened<std::uint64_t, std::int64_t>(raw, shape, from_unsigned);
}

}  // namespace covey::formats
