#include <algorithm>
#include <cmath>

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/reduce.h"
#include "base/integers.h"

namespace covey::cpu {
namespace {

template <class T>
std::int32_t position_of_extremum(const T* values, std::int64_t count, std::int64_t stride,
                                  bool smallest) {
  std::int64_t best = 0;
  T best_value = values[0];
  for (std::int64_t i = 1; i < count && !std::isnan(best_value); ++i) {
    const T value = values[i * stride];
    const bool worse = smallest ? value >= best_value : value <= best_value;
    best = worse ? best : i;
    best_value = worse ? best_value : value;
  }
  return static_cast<std::int32_t>(best);
}

}  // namespace

// A long axis is reduced in chunks and then over the chunks, which shares out the work and also
// keeps the rounding error of a long sum small.
void add_reduction(KernelBuilder& builder, Op op, const TensorType& type, Buffer from, Buffer to) {
  constexpr std::int64_t kWidest = 1024;
  constexpr std::int64_t kShortestChunk = 128;
  const std::int64_t outer = type.shape[0];
  const std::int64_t length = type.shape[1];
  const std::int64_t inner = type.shape[2];
  const Pieces columns = Pieces::even(inner, kWidest, kMaxLanes);
  const Pieces chunks = Pieces::even(
      length, std::max(kShortestChunk, kTileElements / std::max(columns.size, kMaxLanes)));
  const std::int64_t chunk_count = std::max<std::int64_t>(chunks.count(), 1);
  const std::int64_t column_count = columns.count();
  const TensorType partial_type{type.dtype, {outer, chunk_count, inner}};
  const Buffer partials = chunk_count > 1 ? builder.temporary(partial_type.byte_size()) : to;
  const ReduceFunction reduce = reduce_function(op, type.dtype);

  const auto run = [=](const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t unit = first; unit < end; ++unit) {
      const std::int64_t row = unit / column_count;
      const std::int64_t chunk = row % chunk_count;
      const std::int64_t column = columns.first(unit % column_count);
      reduce(frame.data<Lane>(from) + (row / chunk_count * length + chunks.first(chunk)) * inner +
                 column,
             chunks.length(chunk), inner, columns.length(unit % column_count),
             frame.data<Lane>(partials) + row * inner + column);
    }
  };
  builder.add_loop(outer * chunk_count * column_count, chunks.size * columns.size, 0.5, run);
  if (chunk_count > 1) add_reduction(builder, op, partial_type, partials, to);
}

void build_reduction(KernelBuilder& builder) {
  add_reduction(builder, builder.op(), {builder.input_dtype(), builder.input_shape(0)},
                builder.input(0), builder.output());
}

void build_argmax(KernelBuilder& builder) {
  const Shape& shape = builder.input_shape(0);
  const int axis = resolve_axis(builder.attributes().integer("axes"), shape);
  const std::int64_t length = shape[axis];
  const std::int64_t inner = shape.slice(axis + 1).size();
  const bool smallest = builder.attributes().flag("smallest");
  const bool is_float = builder.input_dtype() == DType::f32;
  const auto run = [=, from = builder.input(0), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) {
      const std::int64_t start = i / inner * length * inner + i % inner;
      frame.data<std::int32_t>(to)[i] =
          is_float ? position_of_extremum(frame.data(from) + start, length, inner, smallest)
                   : position_of_extremum(frame.data<std::int32_t>(from) + start, length, inner,
                                          smallest);
    }
  };
  builder.add_loop(builder.output_shape().size(), length, 3, run);
}

void build_softmax(KernelBuilder& builder) {
  const std::int64_t width = builder.output_shape()[-1];
  const bool logarithm = builder.op() == Op::log_softmax;
  const auto run = [=, from = builder.input(0), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    softmax_rows(frame.data(from) + first * width, end - first, width, logarithm,
                 frame.data(to) + first * width);
  };
  builder.add_loop(builder.output_shape().size() / width, width, 2, run);
}

}  // namespace covey::cpu
