#include <algorithm>
#include <optional>

#include "backend/cpu/kernels/convolution.h"
#include "backend/cpu/simd/transpose.h"

namespace covey::cpu {
namespace {

/// The gradient of the images is a convolution of the outputs' gradient, with the weight turned
/// over.
ConvolutionShape backwards(ConvolutionShape convolution) {
  for (WindowAxis* axis : {&convolution.window.rows, &convolution.window.columns}) {
    axis->before = axis->kernel - 1 - axis->before;
    axis->after = axis->kernel - 1 - axis->after;
    std::swap(axis->input, axis->output);
  }
  std::swap(convolution.inputs, convolution.outputs);
  return convolution;
}

std::optional<Winograd> as_winograd(const ConvolutionShape& convolution) {
  const auto& [rows, columns] = convolution.window;
  const auto fits = [&](const WindowAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1 && axis.kernel == convolution.window.rows.kernel;
  };
  if (!fits(rows) || !fits(columns) || (rows.kernel != 3 && rows.kernel != 5)) return std::nullopt;
  const Winograd shape{rows.kernel,
                       {rows.input, columns.input, convolution.inputs},
                       {rows.output, columns.output, convolution.outputs},
                       rows.before,
                       columns.before};
  const std::int64_t patches = convolution.batch * shape.bands_in_image() * shape.patches_in_band();
  // The transforms have to be made up for: by channels, by products saved, and the weight's by
  // patches.
  constexpr std::int64_t kLeastPatches = 24;
  const bool pays = std::min(convolution.inputs, convolution.outputs) >= kMaxLanes &&
                    convolution.positions() * convolution.cells() >= 2 * kPoints * patches &&
                    patches >= kLeastPatches;
  return pays ? std::optional(shape) : std::nullopt;
}

/// Tiles whose points stay in the L2 cache; but a weight that does not needs more patches to pay
/// for being read.
Pieces cut_into_bands(const Winograd& shape, std::int64_t batch) {
  const bool is_large = shape.weight_stride() > 100 * 100;
  return Pieces::even(batch * shape.bands_in_image(),
                      (is_large ? 48 : 32) / shape.patches_in_band());
}

/// A worker takes some neighbouring tiles, so that it can fetch what its next one reads.
Pieces cut_into_runs(const Pieces& bands, std::int64_t shortest) {
  constexpr std::int64_t kMostRuns = 16;
  return Pieces::even(bands.count(), std::max(divide_up(bands.count(), kMostRuns), shortest));
}

/// Adds about the rows of `array`, of the inputs or of the outputs, that a tile reads.
void add_rows(const Winograd& shape, const ImageSize& size, const float* array, const Pieces& bands,
              std::int64_t tile, Upcoming& upcoming) {
  const auto row_of = [&](std::int64_t band) {
    return band / shape.bands_in_image() * size.height +
           std::min(band % shape.bands_in_image() * shape.outputs_across(), size.height);
  };
  const std::int64_t first = row_of(bands.first(tile));
  const std::int64_t end =
      std::min(row_of(bands.end(tile)) + shape.kernel / 2, row_of(bands.total));
  upcoming.add(array + first * size.width * size.channels,
               (end - first) * size.width * size.channels * 4);
}

double cycles_of(const Winograd& shape, const Pieces& bands) {
  return static_cast<double>(bands.total * shape.patches_in_band()) * kPoints *
         static_cast<double>(shape.weight_stride()) / kProductsPerCycle;
}

/// `weight` [cells, out, in] of `convolution` with its cells in reverse, as [cells, in, out].
Buffer add_turning_over(KernelBuilder& builder, const ConvolutionShape& convolution,
                        Buffer weight) {
  const std::int64_t size = convolution.inputs * convolution.outputs;
  const Buffer to = builder.temporary(convolution.cells() * size * sizeof(float));
  builder.add_loop(
      convolution.cells(), size, 1, [=](const Frame& frame, std::int64_t first, std::int64_t end) {
        for (std::int64_t cell = first; cell < end; ++cell) {
          transpose_lanes(frame.data<Lane>(weight) + (convolution.cells() - 1 - cell) * size,
                          convolution.inputs, convolution.outputs, convolution.inputs,
                          frame.data<Lane>(to) + cell * size, convolution.outputs);
        }
      });
  return to;
}

}  // namespace

bool add_winograd_convolution(KernelBuilder& builder, const ConvolutionShape& convolution,
                              bool forward) {
  const ConvolutionShape own = forward ? convolution : backwards(convolution);
  const std::optional<Winograd> found = as_winograd(own);
  if (!found) return false;
  const Winograd shape = *found;
  const Buffer weight =
      forward ? builder.input(1) : add_turning_over(builder, own, builder.input(1));
  const Buffer turned = builder.temporary(kPoints * shape.weight_stride() * sizeof(float));
  builder.add_loop(shape.input.padded_channels(), 4 * own.outputs, 12,
                   [=](const Frame& frame, std::int64_t first, std::int64_t end) {
                     turn_weight(shape, frame.data(weight), first, end, frame.data(turned));
                   });

  const Pieces bands = cut_into_bands(shape, own.batch);
  const std::int64_t positions = bands.size * shape.outputs_across() * shape.output.width;
  const std::size_t own_bytes = std::max(shape.scratch_size(bands.size) * sizeof(float),
                                         product_scratch_bytes(own, positions));
  const Epilogue epilogue = builder.epilogue();
  const Pieces runs = cut_into_runs(bands, 1);
  const auto run = [=, images = builder.input(0)](const Frame& frame, std::int64_t index) {
    for (std::int64_t tile = runs.first(index); tile < runs.end(index); ++tile) {
      const std::int64_t first = shape.start_of(bands.first(tile));
      const std::int64_t size = shape.start_of(bands.end(tile)) - first;
      const Region region{first, own.outputs, size / own.outputs, own.outputs};
      epilogue.produce(
          frame, frame.scratch + own_bytes, region, [&](float* to, std::int64_t stride) {
            Upcoming upcoming = epilogue.upcoming(frame, region);
            upcoming.add(to, size * 4);
            if (tile + 1 < runs.end(index))
              add_rows(shape, shape.input, frame.data(images), bands, tile + 1, upcoming);
            if (!convolve_bands(shape, frame.data(images), frame.data(turned),
                                {bands.first(tile), bands.end(tile)}, to, upcoming,
                                reinterpret_cast<float*>(frame.scratch)))
              convolve_by_product(own, frame.data(images), frame.data(weight), region, to, stride,
                                  frame.scratch);
          });
    }
  };
  builder.add({.tiles = runs.count(),
               .cycles = cycles_of(shape, bands) + epilogue.cycles(own.positions() * own.outputs),
               .scratch_bytes = own_bytes + epilogue.scratch_bytes(positions * own.outputs),
               .run = run});
  return true;
}

// Runs of tiles each add up a partial gradient, and those are added in order.
bool add_winograd_weight_gradient(KernelBuilder& builder, const ConvolutionShape& convolution) {
  // Every tile adds to the whole of a turned gradient, which therefore has to stay in cache.
  constexpr std::int64_t kMostChannelPairs = 128 * 128;
  const std::optional<Winograd> found = as_winograd(convolution);
  if (!found || convolution.inputs * convolution.outputs > kMostChannelPairs) return false;
  const Winograd shape = *found;
  const Pieces bands = cut_into_bands(shape, convolution.batch);
  const Pieces runs = cut_into_runs(bands, 4);
  const std::int64_t size = builder.output_shape().size();
  const std::int64_t turned_size = kPoints * shape.weight_stride();
  const Buffer partials = builder.temporary(runs.count() * size * sizeof(float));
  const auto run = [=, gradient = builder.input(0), images = builder.input(1)](const Frame& frame,
                                                                               std::int64_t index) {
    auto* turned = reinterpret_cast<float*>(frame.scratch);
    std::fill_n(turned, turned_size, 0.0F);
    for (std::int64_t tile = runs.first(index); tile < runs.end(index); ++tile) {
      Upcoming upcoming;
      if (tile + 1 < runs.end(index)) {
        add_rows(shape, shape.input, frame.data(images), bands, tile + 1, upcoming);
        add_rows(shape, shape.output, frame.data(gradient), bands, tile + 1, upcoming);
      }
      add_turned_gradient(shape, frame.data(images), frame.data(gradient),
                          {bands.first(tile), bands.end(tile)}, turned, upcoming,
                          turned + turned_size);
    }
    turn_gradient_back(shape, turned, frame.data(partials) + index * size);
  };
  builder.add({.tiles = runs.count(),
               .cycles = cycles_of(shape, bands),
               .scratch_bytes = (turned_size + shape.scratch_size(bands.size)) * sizeof(float),
               .run = run});
  add_reduction(builder, Op::sum, {DType::f32, {1, runs.count(), size}}, partials,
                builder.output());
  return true;
}

}  // namespace covey::cpu
