// Chooses how to convolve. Where no other way is faster, it multiplies the windows where they lie,
// a band at a time, so that a band's results stay in cache for whatever is fused behind it.

#include "backend/cpu/kernels/convolution.h"

#include <algorithm>

#include "backend/cpu/kernels/bands.h"
#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/indexed_product.h"
#include "backend/cpu/simd/transpose.h"

namespace covey::cpu {
namespace {

ConvolutionShape shape_of(const Attributes& attributes, const Shape& images, const Shape& weight) {
  return {resolve_window(attributes, images, {weight[0], weight[1]}), images[0], images[3],
          weight[3], attributes.integer("groups")};
}

/// The other ways take `f32`, one group, and no tensor that is empty.
bool is_plain(const KernelBuilder& builder, const ConvolutionShape& shape) {
  const auto& [rows, columns] = shape.window;
  return builder.precision() == Precision::f32 && shape.groups == 1 &&
         std::min({shape.positions(), shape.inputs, shape.outputs, rows.input, columns.input}) > 0;
}

double product_cycles(const ConvolutionShape& shape) {
  const std::int64_t terms = shape.cells() * shape.inputs / shape.groups;
  return static_cast<double>(shape.positions() * shape.outputs) * static_cast<double>(terms) /
         (shape.is_depthwise() ? kProductsPerCycle / 4 : kProductsPerCycle);
}

/// `product` has the columns of all groups, and each group reads its own `channels` of the source.
void multiply_groups(const ConvolutionShape& shape, IndexedProduct product, std::int64_t channels,
                     Upcoming& upcoming, std::byte* scratch) {
  product.is_by_column = shape.is_depthwise();
  const std::int64_t groups = product.is_by_column ? 1 : shape.groups;
  product.columns /= groups;
  for (std::int64_t group = 0; group < groups; ++group) {
    multiply_indexed(product, upcoming, reinterpret_cast<float*>(scratch));
    product.a += channels / groups;
    product.b += product.columns;
    product.c += product.columns;
  }
}

/// The weight as the gradient of the images takes it: [cells, outputs of a group, inputs], with the
/// cells of one phase after those of another.
Buffer add_turning(KernelBuilder& builder, const ConvolutionShape& shape, const ImageBands& bands) {
  std::vector<std::int64_t> cells;
  for (const ImageBands::Phase& phase : bands.phases())
    cells.insert(cells.end(), phase.cells.begin(), phase.cells.end());
  const std::int64_t inputs = shape.inputs / shape.groups;
  const std::int64_t outputs = shape.outputs / shape.groups;
  const std::int64_t size = inputs * shape.outputs;
  const Buffer turned = builder.temporary(shape.cells() * size * sizeof(float));
  builder.add_loop(
      std::ssize(cells), size, 1,
      [=, weight = builder.input(1)](const Frame& frame, std::int64_t first, std::int64_t end) {
        for (std::int64_t place = first; place < end; ++place) {
          const Lane* from = frame.data<Lane>(weight) + cells[place] * size;
          Lane* to = frame.data<Lane>(turned) + place * size;
          if (shape.is_depthwise()) std::copy_n(from, size, to);
          for (std::int64_t group = 0; group < shape.groups && !shape.is_depthwise(); ++group)
            transpose_lanes(from + group * outputs, shape.outputs, inputs, outputs,
                            to + group * inputs, shape.inputs);
        }
      });
  return turned;
}

BandElements elements_for(Precision precision, std::int64_t channels_in_group) {
  if (precision == Precision::f32) return BandElements::floats;
  return channels_in_group % 2 == 0 ? BandElements::pairs_of_channels : BandElements::rounded;
}

/// The matrix `weight`, of so many `columns`, with the same `elements` as the bands have.
Buffer add_rounding(KernelBuilder& builder, Buffer weight, std::int64_t columns,
                    BandElements elements) {
  const std::int64_t size = builder.input_shape(1).size();
  if (elements == BandElements::floats || size == 0) return weight;
  const std::int64_t terms = elements == BandElements::rounded ? 1 : 2;
  const Buffer rounded = builder.temporary(size / terms * sizeof(float));
  builder.add_loop(size / columns / terms, terms * columns, 0.25,
                   [=](const Frame& frame, std::int64_t first, std::int64_t end) {
                     const Elements from{frame.data(weight) + first * terms * columns};
                     float* to = frame.data(rounded) + first * columns;
                     if (terms == 1) return widen_bf16(from, (end - first) * columns, to);
                     pair_rows({from, 2 * (end - first), columns, columns}, to, columns);
                   });
  return rounded;
}

}  // namespace

void build_convolution(KernelBuilder& builder) {
  const bool forward = builder.op() == Op::conv2d;
  const ConvolutionShape shape =
      shape_of(builder.attributes(), forward ? builder.input_shape(0) : builder.output_shape(),
               builder.input_shape(1));
  if (is_plain(builder, shape) && add_winograd_convolution(builder, shape, forward)) return;
  if (is_plain(builder, shape) && forward && add_product_convolution(builder, shape)) return;

  const std::int64_t columns = forward ? shape.outputs : shape.inputs;
  const std::int64_t channels = forward ? shape.inputs : shape.outputs;
  const BandElements elements = elements_for(builder.precision(), channels / shape.groups);
  const bool has_pairs = elements == BandElements::pairs_of_channels;
  const auto bands = std::make_shared<const ImageBands>(shape, forward, elements);
  const Buffer weight = add_rounding(
      builder, forward ? builder.input(1) : add_turning(builder, shape, *bands), columns, elements);
  const std::size_t own_bytes = kGemmScratchBytes + bands->scratch_bytes();
  const Epilogue epilogue = builder.epilogue();
  const auto run = [=, input = builder.float_input(0)](const Frame& frame, std::int64_t tile) {
    const ImageBands::Band band = (*bands)[tile];
    const float* source = bands->source_of(
        band, input.in(frame), reinterpret_cast<float*>(frame.scratch + kGemmScratchBytes));
    const ImageBands::Band next = (*bands)[tile + 1];
    Upcoming upcoming = epilogue.upcoming(frame, bands->region_of(band));
    bands->expect_source(next, input.in(frame), upcoming);
    epilogue.expect_output(frame, bands->region_of(next), upcoming);
    epilogue.produce(
        frame, frame.scratch + own_bytes, bands->region_of(band), [&](float* to, std::int64_t) {
          const float* rows = frame.data(weight);
          for (const ImageBands::Phase& phase : bands->phases()) {
            const auto pixels = std::span(phase.pixels).first(bands->pixels_in(band, phase));
            multiply_groups(shape,
                            {source, pixels, phase.terms, rows, columns, columns, to,
                             phase.places.data(), false, false, has_pairs},
                            has_pairs ? channels / 2 : channels, upcoming, frame.scratch);
            rows += std::ssize(phase.terms) * columns;
          }
        });
  };
  builder.add({.tiles = bands->count(),
               .cycles = product_cycles(shape) + epilogue.cycles(builder.output_shape().size()),
               .scratch_bytes = own_bytes + epilogue.scratch_bytes(bands->most_elements()),
               .run = run});
}

// The same product with its two tables swapped. Runs of bands each add up a partial gradient, and
// those are added in order. A large weight has fewer runs, and is cut into rows instead. The
// terms are pixels, so bf16 takes two bands at a time, for its pairs.
void build_weight_gradient(KernelBuilder& builder) {
  constexpr std::int64_t kTiles = 16;
  constexpr std::int64_t kElementsOfPartials = 1 << 20;
  const ConvolutionShape shape =
      shape_of(builder.attributes(), builder.input_shape(1), builder.output_shape());
  if (is_plain(builder, shape) && add_winograd_weight_gradient(builder, shape)) return;

  const bool has_pairs = builder.precision() == Precision::bf16;
  const auto bands = std::make_shared<const ImageBands>(
      shape, true, has_pairs ? BandElements::pairs_of_bands : BandElements::floats);
  const std::int64_t together = has_pairs ? 2 : 1;
  const std::int64_t turns = divide_up(bands->count(), together);
  const std::int64_t size = builder.output_shape().size();
  const std::int64_t most_runs =
      std::clamp<std::int64_t>(kElementsOfPartials / (size + 1), 1, kTiles);
  const Pieces runs = Pieces::even(turns, divide_up(turns, most_runs));
  const std::int64_t terms = std::ssize(bands->phases()[0].terms);
  const Pieces rows = Pieces::even(terms, divide_up(terms, kTiles / most_runs), 4 * kGemmRows);
  std::vector<std::int64_t> places(terms);
  for (std::int64_t row = 0; row < terms; ++row) places[row] = row * shape.outputs;
  const Buffer partials =
      runs.count() == 1 ? builder.output() : builder.temporary(runs.count() * size * sizeof(float));
  const auto run = [=, gradient = builder.float_input(0), images = builder.float_input(1)](
                       const Frame& frame, std::int64_t tile) {
    const ImageBands::Phase& all = bands->phases()[0];
    const std::int64_t own_run = tile / rows.count();
    const std::int64_t part = tile % rows.count();
    auto* copy = reinterpret_cast<float*>(frame.scratch + kGemmScratchBytes);
    Bf16Pair* pairs = copy + bands->scratch_bytes() / sizeof(float);
    for (std::int64_t turn = runs.first(own_run); turn < runs.end(own_run); ++turn) {
      const ImageBands::Band band = (*bands)[together * turn];
      const ImageBands::Band second = has_pairs ? (*bands)[2 * turn + 1] : ImageBands::Band{};
      const Region own = bands->region_of(band);
      Upcoming upcoming;
      for (std::int64_t index = 0; index < together; ++index) {
        const ImageBands::Band next = (*bands)[(turn + 1) * together + index];
        const Region region = bands->region_of(next);
        const Elements first = gradient.in(frame) + region.first;
        bands->expect_source(next, images.in(frame), upcoming);
        upcoming.add(first.first, region.columns * first.bytes_each());
      }
      if (const Region other = bands->region_of(second); has_pairs)
        pair_arrays(gradient.in(frame) + own.first, own.columns, gradient.in(frame) + other.first,
                    other.columns, pairs);
      multiply_groups(
          shape,
          {bands->source_of(band, images.in(frame), copy, second),
           std::span(all.terms).subspan(rows.first(part), rows.length(part)),
           std::span(all.pixels)
               .first(std::max(bands->pixels_in(band, all), bands->pixels_in(second, all))),
           has_pairs ? pairs : frame.data(gradient.buffer) + own.first, shape.outputs,
           shape.outputs, frame.data(partials) + own_run * size, places.data() + rows.first(part),
           turn > runs.first(own_run), false, has_pairs},
          shape.inputs, upcoming, frame.scratch);
    }
  };
  builder.add({.tiles = runs.count() * rows.count(),
               .cycles = product_cycles(shape),
               .scratch_bytes = kGemmScratchBytes + bands->scratch_bytes() +
                                (has_pairs ? bands->most_elements() * sizeof(Bf16Pair) : 0),
               .run = run});
  if (runs.count() != 1)
    add_reduction(builder, Op::sum, {DType::f32, {1, runs.count(), size}}, partials,
                  builder.output());
}

}  // namespace covey::cpu
