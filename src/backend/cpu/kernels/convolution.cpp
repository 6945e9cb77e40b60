// Convolutions that none of Covey's own ways suits run on oneDNN, a few images at a time, so that a
// tile's inputs and outputs stay in cache for whatever is fused behind it. Weights are packed into
// oneDNN's layout once for all tiles.

#include <algorithm>
#include <optional>

#include "backend/cpu/kernels/convolution.h"
#include "backend/cpu/onednn.h"
#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/reduce.h"
#include "base/integers.h"
#include "base/memory.h"

namespace covey::cpu {
namespace {

using Result = Convolution::Result;

/// A convolution over a batch, cut into equal tiles that one primitive serves.
struct TiledConvolution {
  Convolution kernel;
  std::int64_t tiles;
  /// The elements of one tile.
  std::int64_t images_size;
  std::int64_t outputs_size;
  double cycles;
  std::size_t scratch_bytes;
};

/// The most images that divide the batch, fit in cache, and leave some tiles to share.
std::int64_t images_per_tile(std::int64_t batch, std::int64_t elements_per_image) {
  constexpr std::int64_t kElementsInCache = 131072;
  constexpr std::int64_t kLeastTiles = 4;
  std::int64_t count = std::min(kElementsInCache / elements_per_image, batch / kLeastTiles);
  while (count > 1 && batch % count != 0) --count;
  return std::max<std::int64_t>(count, 1);
}

TiledConvolution cut_into_tiles(const Attributes& attributes, const Shape& images,
                                const Shape& weight, const Shape& outputs, Result result) {
  const std::int64_t image_size = images.slice(1).size();
  const std::int64_t output_size = outputs.slice(1).size();
  const std::int64_t count = images_per_tile(images[0], image_size + output_size);
  const Convolution kernel({.window = resolve_window(attributes, images, {weight[0], weight[1]}),
                            .images = count,
                            .input_channels = images[3],
                            .output_channels = outputs[3],
                            .groups = attributes.integer("groups")},
                           result);
  const double products =
      static_cast<double>(outputs.size()) * static_cast<double>(weight.slice(0, 3).size());
  return {.kernel = kernel,
          .tiles = images[0] / count,
          .images_size = count * image_size,
          .outputs_size = count * output_size,
          .cycles = products / kProductsPerCycle,
          .scratch_bytes = round_up(kernel.scratch_bytes(), kAlignment)};
}

/// Nothing if it has groups, or if any of its tensors is empty.
std::optional<PlainConvolution> as_plain(const Attributes& attributes, const Shape& images,
                                         const Shape& weight) {
  if (attributes.integer("groups") != 1 || images.size() == 0 || weight.size() == 0)
    return std::nullopt;
  return PlainConvolution{resolve_window(attributes, images, {weight[0], weight[1]}), images[0],
                          weight[2], weight[3]};
}

void add_conversion(KernelBuilder& builder, const TiledConvolution& tiled, Buffer logical,
                    Buffer packed) {
  builder.add({.scratch_bytes = tiled.scratch_bytes,
               .run = [=, kernel = tiled.kernel](const Frame& frame, std::int64_t) {
                 kernel.convert_weight(frame.data(logical), frame.data(packed), frame.scratch);
               }});
}

}  // namespace

void build_convolution(KernelBuilder& builder) {
  const bool forward = builder.op() == Op::conv2d;
  const Shape& given = builder.input_shape(0);
  const Shape& made = builder.output_shape();
  if (const auto plain =
          as_plain(builder.attributes(), forward ? given : made, builder.input_shape(1))) {
    if (add_winograd_convolution(builder, *plain, forward)) return;
    if (forward && add_product_convolution(builder, *plain)) return;
  }
  const TiledConvolution tiled =
      cut_into_tiles(builder.attributes(), forward ? given : made, builder.input_shape(1),
                     forward ? made : given, forward ? Result::outputs : Result::images);
  const Buffer packed = builder.temporary(tiled.kernel.packed_weight_bytes());
  add_conversion(builder, tiled, builder.input(1), packed);

  const std::int64_t given_size = forward ? tiled.images_size : tiled.outputs_size;
  const std::int64_t made_size = forward ? tiled.outputs_size : tiled.images_size;
  const Epilogue epilogue = builder.epilogue();
  const auto run = [=, input = builder.input(0)](const Frame& frame, std::int64_t tile) {
    float* from = frame.data(input) + tile * given_size;
    epilogue.produce(frame, frame.scratch + tiled.scratch_bytes, {tile * made_size, made_size},
                     [&](float* to, std::int64_t) {
                       tiled.kernel.run(forward ? from : to, frame.data(packed),
                                        forward ? to : from, frame.scratch);
                     });
  };
  builder.add({.tiles = tiled.tiles,
               .cycles = tiled.cycles + epilogue.cycles(made.size()),
               .scratch_bytes = tiled.scratch_bytes + epilogue.scratch_bytes(made_size),
               .run = run});
}

// Runs of tiles each add up a partial gradient, and those are added in order.
void build_weight_gradient(KernelBuilder& builder) {
  constexpr std::int64_t kMostPartials = 16;
  const auto plain = as_plain(builder.attributes(), builder.input_shape(1), builder.output_shape());
  if (plain && add_winograd_weight_gradient(builder, *plain)) return;
  const TiledConvolution tiled =
      cut_into_tiles(builder.attributes(), builder.input_shape(1), builder.output_shape(),
                     builder.input_shape(0), Result::weight);
  const std::size_t bytes = round_up(tiled.kernel.packed_weight_bytes(), kAlignment);
  const auto size = static_cast<std::int64_t>(bytes / sizeof(float));
  const Pieces runs = Pieces::even(tiled.tiles, divide_up(tiled.tiles, kMostPartials));
  const Buffer partials = builder.temporary(runs.count() * bytes);

  const auto run = [=, gradient = builder.input(0), images = builder.input(1)](const Frame& frame,
                                                                               std::int64_t index) {
    float* total = frame.data(partials) + index * size;
    auto* addend = reinterpret_cast<float*>(frame.scratch + tiled.scratch_bytes);
    for (std::int64_t tile = runs.first(index); tile < runs.end(index); ++tile) {
      const bool is_first = tile == runs.first(index);
      tiled.kernel.run(frame.data(images) + tile * tiled.images_size, is_first ? total : addend,
                       frame.data(gradient) + tile * tiled.outputs_size, frame.scratch);
      if (!is_first) accumulate(addend, size, total);
    }
  };
  builder.add({.tiles = runs.count(),
               .cycles = tiled.cycles,
               .scratch_bytes = tiled.scratch_bytes + bytes,
               .run = run});

  const Buffer packed = builder.temporary(bytes);
  add_reduction(builder, Op::sum, {DType::f32, {1, runs.count(), size}}, partials, packed);
  add_conversion(builder, tiled, builder.output(), packed);
}

}  // namespace covey::cpu
