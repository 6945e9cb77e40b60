#include "base/dtype.h"

#include <algorithm>
#include <cmath>

#include "base/names.h"

namespace covey {
namespace {

constexpr Names<DType, 6> kDTypes = {{{"f32", DType::f32},
                                      {"i32", DType::i32},
                                      {"u8", DType::u8},
                                      {"boolean", DType::boolean},
                                      {"f64", DType::f64},
                                      {"i64", DType::i64}}};

}  // namespace

std::string to_string(DType dtype) { return name_of(kDTypes, dtype); }

DType parse_dtype(std::string_view name) { return choose(kDTypes, "dtype", name); }

std::size_t size_of(DType dtype) {
  return with_element_type(dtype, [](auto zero) { return sizeof(zero); });
}

std::int64_t find_not_finite(const Tensor& tensor) {
  if (!is_float(tensor.dtype())) return -1;
  return with_element_type(tensor.dtype(), [&]<class T>(T) -> std::int64_t {
    const std::span<const T> values = tensor.values<T>();
    const auto found = std::ranges::find_if(values, [](T value) { return !std::isfinite(value); });
    return found == values.end() ? -1 : found - values.begin();
  });
}

}  // namespace covey
