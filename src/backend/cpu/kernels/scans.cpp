#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "backend/cpu/kernels/kernels.h"

namespace covey::cpu {
namespace {

/// Adds up `length` rows of `inner` elements, which lie `stride` apart.
template <class T>
void add_up_rows(const T* from, std::int64_t length, std::int64_t inner, std::int64_t stride,
                 T* to) {
  std::copy_n(from, inner, to);
  for (std::int64_t row = 1; row < length; ++row) {
    const T* before = to + (row - 1) * stride;
    std::transform(before, before + inner, from + row * stride, to + row * stride, std::plus());
  }
}

template <class T>
void sort_positions(const T* row, std::int64_t length, bool descending, std::int32_t* order) {
  const auto is_less = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  std::iota(order, order + length, 0);
  // Ties go by position, which makes the order stable without the memory that stable_sort takes.
  std::sort(order, order + length, [&](std::int32_t i, std::int32_t j) {
    if (is_less(row[i], row[j])) return !descending;
    return is_less(row[j], row[i]) ? descending : i < j;
  });
}

}  // namespace

void build_cumsum(KernelBuilder& builder) {
  const Shape& shape = builder.output_shape();
  const int axis = resolve_axis(builder.attributes().integer("axis"), shape);
  const std::int64_t length = shape[axis];
  const std::int64_t inner = shape.slice(axis + 1).size();
  const bool reverse = builder.attributes().flag("reverse");
  const bool is_float = builder.input_dtype() == DType::f32;
  const auto run = [=, from = builder.input(0), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    const std::int64_t stride = reverse ? -inner : inner;
    for (std::int64_t outer = first; outer < end; ++outer) {
      const std::int64_t start = (outer * length + (reverse ? length - 1 : 0)) * inner;
      if (is_float) {
        add_up_rows(frame.data(from) + start, length, inner, stride, frame.data(to) + start);
      } else {
        add_up_rows(frame.data<std::uint32_t>(from) + start, length, inner, stride,
                    frame.data<std::uint32_t>(to) + start);
      }
    }
  };
  builder.add_loop(shape.slice(0, axis).size(), length * inner, inner == 1 ? 4 : 1, run);
}

void build_argsort(KernelBuilder& builder) {
  const std::int64_t length = builder.output_shape()[-1];
  const bool descending = builder.attributes().flag("descending");
  const bool is_float = builder.input_dtype() == DType::f32;
  const auto run = [=, from = builder.input(0), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t start = first * length; start < end * length; start += length) {
      std::int32_t* order = frame.data<std::int32_t>(to) + start;
      if (is_float) {
        sort_positions(frame.data(from) + start, length, descending, order);
      } else {
        sort_positions(frame.data<std::int32_t>(from) + start, length, descending, order);
      }
    }
  };
  builder.add_loop(builder.output_shape().size() / length, length,
                   10 * std::log2(static_cast<double>(length + 1)), run);
}

}  // namespace covey::cpu
