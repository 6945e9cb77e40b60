// Convolutions, as products whose operands are never written out; and pooling.

#include "backend/cuda/kernels/kernels.h"
#include "graph/ops/window.h"

namespace covey::cuda {
namespace {

std::string windows_type(const Window& window) {
  const auto axis_type = [](const WindowAxis& axis) {
    return fmt::format("Axis<{}, {}, {}, {}, {}, {}>", axis.kernel, axis.stride, axis.dilation,
                       axis.before, axis.input, axis.output);
  };
  return fmt::format("Windows<{}, {}>", axis_type(window.rows), axis_type(window.columns));
}

}  // namespace

void build_convolution(KernelBuilder& builder) {
  const bool is_forward = builder.op() == Op::conv2d;
  const bool is_of_weight = builder.op() == Op::conv2d_weight_gradient;
  const Shape& weight = is_of_weight ? builder.output_shape() : builder.input_shape(1);
  const Shape& images =
      is_forward || is_of_weight ? builder.input_shape(is_forward ? 0 : 1) : builder.output_shape();
  const Window window = resolve_window(builder.attributes(), images, {weight[0], weight[1]});
  const std::int64_t groups = builder.attributes().integer("groups");
  const std::int64_t in = weight[2];
  const std::int64_t out = weight[3] / groups;
  const std::int64_t taps = weight[0] * weight[1];
  const std::int64_t windows = images[0] * window.rows.output * window.columns.output;

  // An input, through one of the functions of the kernel's `Convolution`. Its neighbours in memory
  // are the `channels` of a tap, which that function counts last.
  const auto through = [&](std::string_view function, std::size_t input, std::int64_t channels,
                           bool is_along_depth = true) {
    std::string offset =
        fmt::format("Convolution<{}, {}, {}, {}>::{}(batch, {})", windows_type(window), groups, in,
                    out, function, is_along_depth ? "i, k" : "k, i");
    return Factor{builder.input_array(input), [=](KernelSource&) { return offset; }, is_along_depth,
                  channels};
  };
  // The weight, or the outputs' gradient: a group's channels, in each row of all of them.
  const auto channels_of = [&](std::size_t input) {
    return Factor::strided(builder.input_array(input), 1, weight[3],
                           fmt::format("batch * {}", out));
  };
  if (is_forward) {
    add_product(builder,
                {groups, windows, out, taps * in, through("patch", 0, in), channels_of(1), true});
  } else if (is_of_weight) {
    add_product(builder, {groups, taps * in, out, windows, through("patch", 1, in, false),
                          channels_of(0), true, true});
  } else {
    add_product(builder, {groups, images.slice(0, 3).size(), in, taps * out,
                          through("reach", 0, out), through("weight_from", 1, out), true});
  }
}

void build_pooling(KernelBuilder& builder) {
  const bool is_forward = builder.op() == Op::max_pool || builder.op() == Op::average_pool;
  const Shape& images = is_forward ? builder.input_shape(0) : builder.output_shape();
  const std::vector<std::int64_t>& size = builder.attributes().list("kernel");
  const Window window = resolve_window(builder.attributes(), images, {size[0], size[1]});
  KernelSource kernel;
  std::string arguments;
  for (std::size_t input = 0; input < builder.input_count(); ++input)
    arguments += kernel.array(builder.input_array(input)) + ", ";
  builder.add_each(kernel, fmt::format("Pooling<{}, {}>::{}({}i)", windows_type(window), images[3],
                                       definition_of(builder.op()).name, arguments));
}

}  // namespace covey::cuda
