#include <algorithm>

#include "backend/cuda/kernels/kernels.h"
#include "base/integers.h"

namespace covey::cuda {
namespace {

/// The lanes that a team may have, if up to a warp of teams is to read neighbouring columns.
std::int64_t most_lanes(std::int64_t columns) {
  return kBlockThreads / std::min<std::int64_t>(power_of_two_from(columns), 32);
}

/// Declares the `Block` called `Own` for so many `results`. The lanes, and
/// with them the order of a sum, do not depend on the number of results, nor so on a batch's size.
void declare_block(KernelSource& kernel, std::int64_t results, std::int64_t length,
                   std::int64_t columns) {
  constexpr std::int64_t kLeastForLane = 8;
  const std::int64_t lanes =
      std::min(power_of_two_from(length / kLeastForLane), most_lanes(columns));
  const std::int64_t teams = kBlockThreads / lanes;
  kernel.add("using Own = Block<{}, {}, {}>;", teams, lanes, columns == 1);
  kernel.use_blocks(divide_up(results, teams), kBlockThreads);
  kernel.cost += 4 * static_cast<double>(results) * static_cast<double>(length);
}

/// As a `Reduction`'s elements.
auto first_input(const KernelBuilder& builder) {
  return [&builder](KernelSource& kernel) {
    kernel.declare("x", builder.input_array(0));
    return "x[i]";
  };
}

/// The two sums over all but the last axis of the first input, which `finish` gets as `sums` for
/// the channel `i`.
void add_channel_sums(KernelBuilder& builder,
                      const std::function<std::string(KernelSource&)>& element,
                      const std::function<std::string(KernelSource&)>& finish) {
  const std::int64_t channels = builder.output_shape()[0];
  const auto declare_epilogue = [&](KernelSource& kernel) {
    kernel.declare("first", builder.output_array(0));
    kernel.declare("second", builder.output_array(1));
    kernel.add(
        "const auto epilogue = [&] {{ return [&](Index i, Pack<Sums, 1> pack) {{\n"
        "    const Sums sums = pack.at[0];\n"
        "    {}\n"
        "  }}; }};",
        finish(kernel));
  };
  add_reduction(builder, {.shape = {1, builder.input_shape(0).size() / channels, channels},
                          .element = element,
                          .declare_epilogue = declare_epilogue,
                          .type = "Sums",
                          .neutral = "Sums{0, 0}"});
}

}  // namespace

// A long axis is reduced in chunks and then over the chunks, which shares out the work and also
// keeps the rounding error of a long sum small.
void add_reduction(KernelBuilder& builder, const Reduction& reduction,
                   const std::optional<ArrayView>& to) {
  constexpr std::int64_t kMostForLane = 32;
  const std::int64_t outer = reduction.shape[0];
  const std::int64_t inner = reduction.shape[2];
  const Pieces chunks = Pieces::even(reduction.shape[1], kMostForLane * most_lanes(inner));
  const Shape results{outer, std::max<std::int64_t>(chunks.count(), 1), inner};
  KernelSource kernel;
  ArrayView partials{{}, reduction.type, results.size()};
  if (chunks.count() > 1) {
    partials.place = {builder.temporary(results.size() * 2 * sizeof(float))};  // Enough for `Sums`.
    builder.declare_epilogue(kernel, 1, partials);
  } else if (reduction.declare_epilogue) {
    reduction.declare_epilogue(kernel);
  } else {
    builder.declare_epilogue(kernel, 1, to);
  }
  declare_block(kernel, results.size(), chunks.size, inner);
  kernel.shared_type = fmt::format("ReductionShared<{}, kThreads>", reduction.type);
  kernel.add("const auto element = [&](Index i) {{ return {}; }};", reduction.element(kernel));
  kernel.add("const auto combine = []({0} a, {0} b) {{ return {1}(a, b); }};", reduction.type,
             reduction.combine);
  kernel.add("reduce<Own, {}, {}, {}, {}, {}>(block, shared, {}, element, combine, epilogue);",
             outer, chunks.total, inner, results[1], chunks.size, reduction.neutral);
  builder.add(kernel);
  if (chunks.count() <= 1) return;
  Reduction rest = reduction;
  rest.shape = results;
  rest.element = [&](KernelSource& next) { return next.array(partials) + "[i]"; };
  add_reduction(builder, rest, to);
}

void build_reduction(KernelBuilder& builder) {
  const bool is_float = builder.input_dtype() == DType::f32;
  Reduction reduction{.shape = builder.input_shape(0),
                      .element = first_input(builder),
                      .type = is_float ? "float" : "int",
                      .neutral = is_float ? "0.0F" : "0"};
  if (builder.op() == Op::max) {
    reduction.neutral = is_float ? "-infinity()" : "-0x7fffffff - 1";
    reduction.combine = "larger";
  } else if (builder.op() == Op::min) {
    reduction.neutral = is_float ? "infinity()" : "0x7fffffff";
    reduction.combine = "smaller";
  }
  add_reduction(builder, reduction);
}

// A second pass sums around the mean that the first has found, so a large mean costs no digits.
void build_moments(KernelBuilder& builder) {
  const std::int64_t channels = builder.output_shape()[0];
  const std::int64_t rows = builder.input_shape(0).size() / channels;
  const ArrayView totals = builder.temporary_floats(channels);
  add_reduction(builder, {{1, rows, channels}, first_input(builder)}, totals);
  const auto centre = [&](KernelSource& kernel) {
    return fmt::format("{}[i % {}] * (1 / {}.0F)", kernel.array(totals), channels, rows);
  };
  const auto element = [&](KernelSource& kernel) {
    kernel.declare("x", builder.input_array(0));
    kernel.add("const auto centred = [&](Index i) {{ return x[i] - {}; }};", centre(kernel));
    return "Sums{centred(i), centred(i) * centred(i)}";
  };
  add_channel_sums(builder, element, [&](KernelSource& kernel) {
    return fmt::format(
        "const float shift = sums.first / {0}.0F; first[i] = {1} + shift; "
        "const float squares = sums.second / {0}.0F; "
        "second[i] = is_finite(squares) ? larger(squares - shift * shift, 0.0F) : squares;",
        rows, centre(kernel));
  });
}

void build_normalization_sums(KernelBuilder& builder) {
  const auto element = [&](KernelSource& kernel) {
    kernel.declare("x", builder.input_array(0));
    kernel.declare("gradient", builder.input_array(1));
    kernel.declare("mean", builder.input_array(2));
    return "Sums{gradient[i], gradient[i] * (x[i] - mean[i % mean.size])}";
  };
  add_channel_sums(builder, element,
                   [](KernelSource&) { return "first[i] = sums.first; second[i] = sums.second;"; });
}

void build_argmax(KernelBuilder& builder) {
  const Shape& shape = builder.input_shape(0);
  const int axis = resolve_axis(builder.attributes().integer("axes"), shape);
  KernelSource kernel;
  kernel.declare("x", builder.input_array(0));
  builder.add_each(kernel, fmt::format("position_of_extremum<{0}>({1}, [&](Index k) {{ return x[(i "
                                       "/ {2} * {1} + k) * {2} + i % {2}]; }})",
                                       builder.attributes().flag("smallest"), shape[axis],
                                       shape.slice(axis + 1).size()));
}

void build_softmax(KernelBuilder& builder) {
  const std::int64_t width = builder.output_shape()[-1];
  const std::int64_t rows = builder.output_shape().size() / width;
  KernelSource kernel;
  builder.declare_epilogue(kernel, 1, std::nullopt);
  declare_block(kernel, rows, width, 1);
  kernel.shared_type = "SoftmaxShared<kThreads>";
  kernel.add("softmax<Own, {}, {}, {}>(block, shared, {}, epilogue);", rows, width,
             builder.op() == Op::log_softmax, kernel.array(builder.input_array(0)));
  builder.add(kernel);
}

}  // namespace covey::cuda
