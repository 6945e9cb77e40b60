#include "graph/ops/reference.h"

namespace covey::test {
namespace {

/// Each case states the output's shape and the padding at the top and left, worked out by hand.
struct Geometry {
  Shape input;
  Shape output;
  Size2d kernel;
  Size2d before;
};

bool is_within(const Array& image, std::int64_t y, std::int64_t x) {
  return y >= 0 && y < image.shape[1] && x >= 0 && x < image.shape[2];
}

Array convolved(const Arrays& a, const Geometry& geometry, const ConvolutionOptions& options,
                bool transposed) {
  const std::int64_t inputs = geometry.input[3] / options.groups;
  const std::int64_t outputs = geometry.output[3] / options.groups;
  return tabulate(geometry.output, [&](const Index& i) {
    return total(
        tabulate({geometry.kernel.height, geometry.kernel.width, inputs}, [&](const Index& k) {
          const std::int64_t down = k[0] * options.dilation.height - geometry.before.height;
          const std::int64_t across = k[1] * options.dilation.width - geometry.before.width;
          std::int64_t y = i[1] * options.stride.height + down;
          std::int64_t x = i[2] * options.stride.width + across;
          if (transposed) {
            if ((i[1] - down) % options.stride.height != 0 ||
                (i[2] - across) % options.stride.width != 0)
              return 0.0;
            y = (i[1] - down) / options.stride.height;
            x = (i[2] - across) / options.stride.width;
          }
          if (!is_within(a[0], y, x)) return 0.0;
          return a[0].at({i[0], y, x, i[3] / outputs * inputs + k[2]}) *
                 a[1].at({k[0], k[1], k[2], i[3]});
        }).values);
  });
}

OpCase convolution(const std::string& name, const Geometry& geometry,
                   const ConvolutionOptions& options, bool transposed = false) {
  return {name,
          {geometry.input,
           {geometry.kernel.height, geometry.kernel.width, geometry.input[3] / options.groups,
            geometry.output[3]}},
          [=](const Values& v) {
            return (transposed ? conv2d_transpose : conv2d)(v[0], v[1], options);
          },
          [=](const Arrays& a) { return convolved(a, geometry, options, transposed); },
          -1,
          1,
          true,
          1e-5};
}

OpCase pooling(const std::string& name, bool is_max, const Geometry& geometry, Size2d stride,
               Padding padding) {
  const auto reference = [=](const Arrays& a) {
    return tabulate(geometry.output, [&](const Index& i) {
      Numbers cells;
      for (std::int64_t k = 0; k < geometry.kernel.height * geometry.kernel.width; ++k) {
        const std::int64_t y =
            i[1] * stride.height - geometry.before.height + k / geometry.kernel.width;
        const std::int64_t x =
            i[2] * stride.width - geometry.before.width + k % geometry.kernel.width;
        if (is_within(a[0], y, x)) cells.push_back(a[0].at({i[0], y, x, i[3]}));
      }
      return is_max ? largest(cells) : average(cells);
    });
  };
  return {(is_max ? "max_pool_" : "average_pool_") + name,
          {geometry.input},
          [=](const Values& v) {
            return (is_max ? max_pool : average_pool)(v[0], {geometry.kernel, stride, padding});
          },
          reference};
}

}  // namespace

OpCases window_cases() {
  const Padding valid = Padding::valid();
  OpCases cases = {
      convolution("conv2d_same", {{2, 5, 7, 3}, {2, 5, 7, 5}, 3, 1}, {}),
      convolution("conv2d_same_even_kernel", {{1, 5, 4, 1}, {1, 5, 4, 17}, {4, 2}, {1, 0}}, {}),
      convolution("conv2d_same_strided", {{2, 6, 7, 2}, {2, 3, 4, 3}, 3, {0, 1}}, {.stride = 2}),
      convolution("conv2d_valid", {{3, 5, 7, 17}, {3, 3, 3, 2}, {3, 2}, 0},
                  {.stride = {1, 2}, .padding = valid}),
      convolution("conv2d_explicit", {{2, 4, 4, 2}, {2, 5, 6, 3}, 3, {2, 0}},
                  {.padding = {2, 1, 0, 4}}),
      convolution("conv2d_dilated", {{2, 7, 7, 2}, {2, 7, 7, 3}, 3, {2, 3}}, {.dilation = {2, 3}}),
      convolution("conv2d_grouped", {{2, 4, 5, 6}, {2, 4, 5, 9}, 3, 1}, {.groups = 3}),
      convolution("conv2d_depthwise", {{2, 5, 5, 19}, {2, 3, 3, 19}, 3, 1},
                  {.stride = 2, .groups = 19}),
      convolution("conv2d_pointwise_strided", {{2, 5, 6, 16}, {2, 3, 3, 32}, 1, 0}, {.stride = 2}),
      convolution("conv2d_in_many_tiles", {{37, 3, 3, 2}, {37, 2, 2, 3}, 2, 0}, {.padding = valid}),
      convolution("conv2d_winograd", {{11, 7, 8, 17}, {11, 7, 8, 19}, 3, 1}, {}),
      convolution("conv2d_winograd_valid", {{3, 13, 14, 16}, {3, 11, 12, 33}, 3, 0},
                  {.padding = valid}),
      convolution("conv2d_winograd_5x5", {{2, 7, 6, 16}, {2, 7, 8, 16}, 5, {2, 6}},
                  {.padding = {2, 2, 6, 0}}),
      convolution("conv2d_deep_and_wide", {{1, 2, 3, 70}, {1, 2, 3, 131}, 3, 1}, {}),
      convolution("conv2d_in_bands", {{5, 13, 14, 2}, {5, 13, 14, 3}, 3, 1}, {}),
      convolution("conv2d_in_lines", {{1, 31, 9, 4}, {1, 16, 5, 70}, 3, 1},
                  {.stride = 2, .groups = 2}),
      convolution("conv2d_depthwise_wide", {{5, 7, 6, 33}, {5, 7, 6, 33}, 5, 2}, {.groups = 33}),
      convolution("conv2d_depthwise_doubled", {{2, 4, 5, 3}, {2, 4, 5, 6}, 3, 1}, {.groups = 3}),
      convolution("conv2d_of_no_images", {{0, 3, 3, 2}, {0, 3, 3, 3}, 3, 1}, {}),
      convolution("conv2d_transpose_same", {{2, 3, 4, 3}, {2, 6, 8, 5}, 4, 1}, {.stride = 2}, true),
      convolution("conv2d_transpose_small_kernel", {{2, 3, 4, 3}, {2, 9, 12, 2}, 2, 0},
                  {.stride = 3}, true),
      convolution("conv2d_transpose_explicit", {{2, 3, 3, 4}, {2, 8, 7, 6}, 3, 1},
                  {.stride = 2, .padding = 1, .dilation = 2, .groups = 2, .output_padding = {1, 0}},
                  true),
  };
  for (const bool is_max : {true, false}) {
    cases.insert(
        cases.end(),
        {pooling("plain", is_max, {{3, 5, 7, 19}, {3, 2, 3, 19}, 2, 0}, 2, valid),
         pooling("same", is_max, {{2, 6, 7, 3}, {2, 3, 4, 3}, 3, {0, 1}}, 2, Padding::same()),
         pooling("overlapping", is_max, {{2, 4, 5, 16}, {2, 5, 2, 16}, {2, 3}, 1}, {1, 3}, 1),
         pooling("in_tiles", is_max, {{5, 20, 20, 21}, {5, 5, 5, 21}, 4, 0}, 4, valid)});
  }
  return cases;
}

}  // namespace covey::test
