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

/// The other ways take one group, and no tensor that is empty.
bool is_plain(const ConvolutionShape& shape) {
  const auto& [rows, columns] = shape.window;
  return shape.groups == 1 &&
         std::min({shape.positions(), shape.inputs, shape.outputs, rows.input, columns.input}) > 0;
}

double product_cycles(const ConvolutionShape& shape) {
  const std::int64_t terms = shape.cells() * shape.inputs / shape.groups;
  return static_cast<double>(shape.positions() * shape.outputs) * static_cast<double>(terms) /
         (shape.is_depthwise() ? kProductsPerCycle / 4 : kProductsPerCycle);
}

/// `product` has the columns of all groups, and each group reads its own `channels` of the source.
void multiply_groups(const ConvolutionShape& shape, IndexedProduct product, std::int64_t channels,
                     std::byte* scratch) {
  product.is_by_column = shape.is_depthwise();
  const std::int64_t groups = product.is_by_column ? 1 : shape.groups;
  product.columns /= groups;
  for (std::int64_t group = 0; group < groups; ++group) {
    multiply_indexed(product, reinterpret_cast<float*>(scratch));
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
  const Buffer turned = builder.temporary(cells.size() * size * sizeof(float));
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

}  // namespace

void build_convolution(KernelBuilder& builder) {
  const bool forward = builder.op() == Op::conv2d;
  const ConvolutionShape shape =
      shape_of(builder.attributes(), forward ? builder.input_shape(0) : builder.output_shape(),
               builder.input_shape(1));
  if (is_plain(shape) && add_winograd_convolution(builder, shape, forward)) return;
  if (is_plain(shape) && forward && add_product_convolution(builder, shape)) return;

  const auto bands = std::make_shared<const ImageBands>(shape, forward);
  const Buffer weight = forward ? builder.input(1) : add_turning(builder, shape, *bands);
  const std::size_t own_bytes = kGemmScratchBytes + bands->scratch_bytes();
  const Epilogue epilogue = builder.epilogue();
  const auto run = [=, input = builder.input(0)](const Frame& frame, std::int64_t tile) {
    const ImageBands::Band band = (*bands)[tile];
    const float* source = bands->source_of(
        band, frame.data(input), reinterpret_cast<float*>(frame.scratch + kGemmScratchBytes));
    const std::int64_t columns = forward ? shape.outputs : shape.inputs;
    epilogue.produce(
        frame, frame.scratch + own_bytes, bands->region_of(band), [&](float* to, std::int64_t) {
          const float* rows = frame.data(weight);
          for (const ImageBands::Phase& phase : bands->phases()) {
            const auto pixels = std::span(phase.pixels).first(bands->pixels_in(band, phase));
            multiply_groups(
                shape,
                {source, pixels, phase.terms, rows, columns, columns, to, phase.places.data()},
                forward ? shape.inputs : shape.outputs, frame.scratch);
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
// those are added in order. A large weight has fewer runs, and is cut into rows instead.
void build_weight_gradient(KernelBuilder& builder) {
  constexpr std::int64_t kTiles = 16;
  constexpr std::int64_t kElementsOfPartials = 1 << 20;
  const ConvolutionShape shape =
      shape_of(builder.attributes(), builder.input_shape(1), builder.output_shape());
  if (is_plain(shape) && add_winograd_weight_gradient(builder, shape)) return;

  const auto bands = std::make_shared<const ImageBands>(shape, true);
  const std::int64_t size = builder.output_shape().size();
  const std::int64_t most_runs =
      std::clamp<std::int64_t>(kElementsOfPartials / (size + 1), 1, kTiles);
  const Pieces runs = Pieces::even(bands->count(), divide_up(bands->count(), most_runs));
  const std::int64_t terms = std::ssize(bands->phases()[0].terms);
  const Pieces rows = Pieces::even(terms, divide_up(terms, kTiles / most_runs), 4 * kGemmRows);
  std::vector<std::int64_t> places(terms);
  for (std::int64_t row = 0; row < terms; ++row) places[row] = row * shape.outputs;
  const Buffer partials =
      runs.count() == 1 ? builder.output() : builder.temporary(runs.count() * size * sizeof(float));
  const auto run = [=, gradient = builder.input(0), images = builder.input(1)](const Frame& frame,
                                                                               std::int64_t tile) {
    const ImageBands::Phase& all = bands->phases()[0];
    const std::int64_t own_run = tile / rows.count();
    const std::int64_t part = tile % rows.count();
    for (std::int64_t index = runs.first(own_run); index < runs.end(own_run); ++index) {
      const ImageBands::Band band = (*bands)[index];
      multiply_groups(
          shape,
          {bands->source_of(band, frame.data(images),
                            reinterpret_cast<float*>(frame.scratch + kGemmScratchBytes)),
           std::span(all.terms).subspan(rows.first(part), rows.length(part)),
           std::span(all.pixels).first(bands->pixels_in(band, all)),
           frame.data(gradient) + bands->region_of(band).first, shape.outputs, shape.outputs,
           frame.data(partials) + own_run * size, places.data() + rows.first(part),
           index > runs.first(own_run)},
          shape.inputs, frame.scratch);
    }
  };
  builder.add({.tiles = runs.count() * rows.count(),
               .cycles = product_cycles(shape),
               .scratch_bytes = kGemmScratchBytes + bands->scratch_bytes(),
               .run = run});
  if (runs.count() != 1)
    add_reduction(builder, Op::sum, {DType::f32, {1, runs.count(), size}}, partials,
                  builder.output());
}

}  // namespace covey::cpu
