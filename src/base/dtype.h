#pragma once

#include <cstdint>
#include <string_view>

#include "covey/tensor.h"

namespace covey {

/// The inverse of `to_string`.
DType parse_dtype(std::string_view name);

inline bool is_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }

/// Calls `function` with a zero of the C++ type that `dtype` stands for.
template <class Function>
decltype(auto) with_element_type(DType dtype, const Function& function) {
  switch (dtype) {
    case DType::i32: return function(std::int32_t{});
    case DType::u8: return function(std::uint8_t{});
    case DType::boolean: return function(bool{});
    case DType::f64: return function(double{});
    case DType::i64: return function(std::int64_t{});
    case DType::f32: break;
  }
  return function(float{});
}

/// The row-major index of the first NaN or infinity in `tensor`, or -1.
std::int64_t find_not_finite(const Tensor& tensor);

}  // namespace covey
