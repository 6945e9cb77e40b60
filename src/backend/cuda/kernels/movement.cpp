// Ops that move elements. A thread of the output works out where its element comes from.

#include <algorithm>

#include "backend/cuda/kernels/kernels.h"
#include "base/wording.h"
#include "graph/ops/slice_range.h"

namespace covey::cuda {
namespace {

void add_strided_copy(KernelBuilder& builder, std::int64_t offset, const Strides& strides) {
  KernelSource kernel;
  kernel.declare("x", builder.input_array(0));
  builder.add_each(kernel, fmt::format("x[{} + {}]", offset,
                                       offset_expression("i", builder.output_shape(), strides)));
}

/// The first input lies in the output from `starts` on, with `steps` between its elements. The
/// elements around it are `fill`.
void add_placement(KernelBuilder& builder, KernelSource& kernel, const Strides& starts,
                   const Strides& steps, std::string_view fill) {
  const Shape& part = builder.input_shape(0);
  const Shape& whole = builder.output_shape();
  std::vector<std::string> conditions = {"true"};
  std::string offset = "0";
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const std::string distance =
        fmt::format("(i / {} % {} - {})", whole.slice(axis + 1).size(), whole[axis], starts[axis]);
    const std::string place = fmt::format("{} / {}", distance, steps[axis]);
    conditions.push_back(fmt::format("{0} % {1} == 0 && {2} >= 0 && {2} < {3}", distance,
                                     steps[axis], place, part[axis]));
    offset += fmt::format(" + {} * {}", place, part.slice(axis + 1).size());
  }
  kernel.declare("x", builder.input_array(0));
  builder.add_each(kernel, fmt::format("{} ? x[{}] : {}", join(conditions, " && "), offset, fill));
}

Strides steps_of_one() {
  Strides steps;
  steps.fill(1);
  return steps;
}

}  // namespace

void build_transpose(KernelBuilder& builder) {
  const Shape& shape = builder.input_shape(0);
  const Strides own = row_major_strides(shape);
  Strides strides{};
  std::ranges::transform(builder.attributes().list("axes"), strides.begin(),
                         [&](std::int64_t axis) { return own[resolve_axis(axis, shape)]; });
  add_strided_copy(builder, 0, strides);
}

void build_slice(KernelBuilder& builder) {
  const SliceRange range = resolve_slice(builder.attributes(), builder.input_shape(0));
  Strides strides = row_major_strides(builder.input_shape(0));
  const std::int64_t offset = range.start * strides[range.axis];
  strides[range.axis] *= range.step;
  add_strided_copy(builder, offset, strides);
}

void build_slice_gradient(KernelBuilder& builder) {
  const SliceRange range = resolve_slice(builder.attributes(), builder.output_shape());
  Strides starts{};
  Strides steps = steps_of_one();
  starts[range.axis] = range.start;
  steps[range.axis] = range.step;
  KernelSource kernel;
  add_placement(builder, kernel, starts, steps, "0");
}

void build_pad(KernelBuilder& builder) {
  Strides starts{};
  std::ranges::copy(builder.attributes().list("before"), starts.begin());
  KernelSource kernel;
  kernel.declare("fill", builder.input_array(1));
  add_placement(builder, kernel, starts, steps_of_one(), "fill[0]");
}

// A kernel for each part, since there may be more parts than one can have operands.
void build_concat(KernelBuilder& builder) {
  const int axis = resolve_axis(builder.attributes().integer("axis"), builder.output_shape());
  const Strides strides = row_major_strides(builder.output_shape());
  ArrayView rest = builder.output_array();
  for (std::size_t part = 0; part < builder.input_count(); ++part) {
    const Shape& shape = builder.input_shape(part);
    KernelSource kernel;
    kernel.declare("part", builder.input_array(part));
    // Parts of one shape then have one text, whatever their places.
    const std::int64_t span =
        (shape.slice(0, axis).size() - 1) * builder.output_shape().slice(axis).size() +
        shape.slice(axis).size();
    kernel.declare("whole", {rest.place, rest.element, span});
    kernel.add("for_each<{}>(block, [&](Index i) {{ whole[{}] = part[i]; }});", shape.size(),
               offset_expression("i", shape, strides));
    kernel.use_threads(shape.size());
    builder.add(kernel);
    rest.place.offset += shape[axis] * strides[axis] * size_of(builder.input_dtype());
  }
}

}  // namespace covey::cuda
