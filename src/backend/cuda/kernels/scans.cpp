#include <algorithm>
#include <array>

#include "backend/cuda/kernels/kernels.h"

namespace covey::cuda {

void build_cumsum(KernelBuilder& builder) {
  const Shape& shape = builder.output_shape();
  const int axis = resolve_axis(builder.attributes().integer("axis"), shape);
  KernelSource kernel;
  kernel.declare("x", builder.input_array(0));
  kernel.declare("sums", builder.output_array());
  kernel.add("running_sums<{}, {}, {}, {}>(block, x, sums);", shape.slice(0, axis).size(),
             shape[axis], shape.slice(axis + 1).size(), builder.attributes().flag("reverse"));
  kernel.use_threads(shape.size() / shape[axis]);
  kernel.cost = 4 * static_cast<double>(shape.size());
  builder.add(kernel);
}

void build_argsort(KernelBuilder& builder) {
  const std::int64_t count = builder.output_shape().size();
  const std::int64_t length = builder.output_shape()[-1];
  const int passes = std::max<int>(std::bit_width(static_cast<std::uint64_t>(length - 1)), 1);
  // They take turns, so that the last pass writes the output.
  const std::array<ArrayView, 2> orders = {
      builder.output_array(), {{builder.temporary(count * sizeof(std::int32_t))}, "int", count}};
  for (int pass = 0; pass < passes; ++pass) {
    KernelSource kernel;
    kernel.declare("x", builder.input_array(0));
    kernel.declare("from", orders[(passes - pass) % 2]);
    kernel.declare("to", orders[(passes - pass - 1) % 2]);
    kernel.add("merge_runs<{}, {}, {}>(block, {}, x, from, to);", count, length,
               builder.attributes().flag("descending"), std::int64_t{1} << pass);
    kernel.use_threads(count);
    kernel.cost = 16 * static_cast<double>(count * (pass + 1));
    builder.add(kernel);
  }
}

}  // namespace covey::cuda
