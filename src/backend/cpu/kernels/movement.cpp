// Every op that moves elements is one or more copies between strided views of two buffers.

#include <algorithm>
#include <cstring>

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/transpose.h"
#include "base/integers.h"
#include "graph/ops/slice_range.h"

namespace covey::cpu {
namespace {

struct View {
  Buffer buffer;
  Strides strides;
  std::int64_t offset = 0;
};

struct Copy {
  Shape shape;
  View from;
  View to;
};

View whole(Buffer buffer, const Shape& shape) { return {buffer, row_major_strides(shape)}; }

View sliced(Buffer buffer, const Shape& shape, const Attributes& attributes) {
  const SliceRange range = resolve_slice(attributes, shape);
  View view = whole(buffer, shape);
  view.offset = range.start * view.strides[range.axis];
  view.strides[range.axis] *= range.step;
  return view;
}

/// The same copy with as few axes as it can have, but one at least.
Copy simplified(const Copy& copy) {
  Copy result{{1}, copy.from, copy.to};
  for (int axis = 0; axis < copy.shape.rank(); ++axis) {
    const std::int64_t size = copy.shape[axis];
    if (size == 1) continue;
    int last = result.shape.rank() - 1;
    const bool merges =
        result.shape[last] == 1 || (result.from.strides[last] == size * copy.from.strides[axis] &&
                                    result.to.strides[last] == size * copy.to.strides[axis]);
    result.shape =
        merges ? result.shape.with(last, result.shape[last] * size) : result.shape.joined({size});
    last = result.shape.rank() - 1;
    result.from.strides[last] = copy.from.strides[axis];
    result.to.strides[last] = copy.to.strides[axis];
  }
  return result;
}

/// The start of the `index`th of the things that `outer` counts.
template <class Element>
Element* start_of(const Frame& frame, const View& view, const Shape& outer, std::int64_t index) {
  return frame.data<Element>(view.buffer) + view.offset +
         strided_offset(index, outer, view.strides);
}

template <class Element>
void add_row_copies(KernelBuilder& builder, const Copy& copy) {
  const int last = copy.shape.rank() - 1;
  const Shape outer = copy.shape.with(last, 1);
  const Pieces columns = Pieces::even(copy.shape[last], kTileElements);
  const std::int64_t from_stride = copy.from.strides[last];
  const std::int64_t to_stride = copy.to.strides[last];
  const auto run = [=, parts = columns.count()](const Frame& frame, std::int64_t first,
                                                std::int64_t end) {
    for (std::int64_t unit = first; unit < end; ++unit) {
      const std::int64_t column = columns.first(unit % parts);
      const std::int64_t count = columns.length(unit % parts);
      const Element* from =
          start_of<Element>(frame, copy.from, outer, unit / parts) + column * from_stride;
      Element* to = start_of<Element>(frame, copy.to, outer, unit / parts) + column * to_stride;
      if (from_stride == 1 && to_stride == 1) {
        std::copy_n(from, count, to);
      } else {
        for (std::int64_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
      }
    }
  };
  builder.add_loop(outer.size() * columns.count(), columns.size, 0.5, run);
}

/// For a copy that reads along `axis` and writes along its last one.
void add_transpositions(KernelBuilder& builder, const Copy& copy, int axis) {
  const int last = copy.shape.rank() - 1;
  const Shape outer = copy.shape.with(last, 1).with(axis, 1);
  const std::int64_t width = copy.shape[last];
  const Pieces bands = Pieces::even(copy.shape[axis], kTileElements / width, kMaxLanes);
  const std::int64_t from_stride = copy.from.strides[last];
  const std::int64_t to_stride = copy.to.strides[axis];
  const auto run = [=, parts = bands.count()](const Frame& frame, std::int64_t first,
                                              std::int64_t end) {
    for (std::int64_t unit = first; unit < end; ++unit) {
      const std::int64_t row = bands.first(unit % parts);
      transpose_lanes(start_of<Lane>(frame, copy.from, outer, unit / parts) + row, from_stride,
                      width, bands.length(unit % parts),
                      start_of<Lane>(frame, copy.to, outer, unit / parts) + row * to_stride,
                      to_stride);
    }
  };
  builder.add_loop(outer.size() * bands.count(), bands.size * width, 1, run);
}

void add_copy(KernelBuilder& builder, const Copy& original) {
  if (original.shape.size() == 0) return;
  const Copy copy = simplified(original);
  if (size_of(builder.input_dtype()) == 1) return add_row_copies<std::uint8_t>(builder, copy);
  const int last = copy.shape.rank() - 1;
  for (int axis = 0; axis < last; ++axis) {
    if (copy.from.strides[axis] == 1 && copy.to.strides[last] == 1)
      return add_transpositions(builder, copy, axis);
  }
  add_row_copies<Lane>(builder, copy);
}

}  // namespace

void build_transpose(KernelBuilder& builder) {
  const Shape& shape = builder.input_shape(0);
  const Strides strides = row_major_strides(shape);
  View from{builder.input(0), {}};
  std::ranges::transform(builder.attributes().list("axes"), from.strides.begin(),
                         [&](std::int64_t axis) { return strides[resolve_axis(axis, shape)]; });
  add_copy(builder,
           {builder.output_shape(), from, whole(builder.output(), builder.output_shape())});
}

void build_slice(KernelBuilder& builder) {
  add_copy(builder, {builder.output_shape(),
                     sliced(builder.input(0), builder.input_shape(0), builder.attributes()),
                     whole(builder.output(), builder.output_shape())});
}

void build_slice_gradient(KernelBuilder& builder) {
  const std::size_t bytes = size_of(builder.input_dtype());
  builder.add_loop(
      builder.output_shape().size(), 1, 0.25,
      [=, to = builder.output()](const Frame& frame, std::int64_t first, std::int64_t end) {
        std::memset(frame.data<std::byte>(to) + first * bytes, 0, (end - first) * bytes);
      });
  add_copy(builder, {builder.input_shape(0), whole(builder.input(0), builder.input_shape(0)),
                     sliced(builder.output(), builder.output_shape(), builder.attributes())});
}

void build_concat(KernelBuilder& builder) {
  const int axis = resolve_axis(builder.attributes().integer("axis"), builder.output_shape());
  View to = whole(builder.output(), builder.output_shape());
  for (std::size_t part = 0; part < builder.input_count(); ++part) {
    const Shape& shape = builder.input_shape(part);
    add_copy(builder, {shape, whole(builder.input(part), shape), to});
    to.offset += shape[axis] * to.strides[axis];
  }
}

void build_pad(KernelBuilder& builder) {
  View to = whole(builder.output(), builder.output_shape());
  add_copy(builder, {builder.output_shape(), {builder.input(1), {}}, to});
  const std::vector<std::int64_t>& before = builder.attributes().list("before");
  for (std::size_t axis = 0; axis < before.size(); ++axis)
    to.offset += before[axis] * to.strides[axis];
  add_copy(builder, {builder.input_shape(0), whole(builder.input(0), builder.input_shape(0)), to});
}

}  // namespace covey::cpu
