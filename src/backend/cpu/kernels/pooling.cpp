#include "backend/cpu/simd/pool.h"

#include "backend/cpu/kernels/kernels.h"
#include "base/integers.h"

namespace covey::cpu {
namespace {

Pooling describe_pooling(const KernelBuilder& builder, const Shape& images, bool largest) {
  const std::vector<std::int64_t>& kernel = builder.attributes().list("kernel");
  return {resolve_window(builder.attributes(), images, {kernel[0], kernel[1]}), images[3], largest};
}

/// Adds a step that calls `compute(frame, image, destination)` for each image of the output.
template <class Compute>
void add_image_loop(KernelBuilder& builder, const Shape& images, const Compute& compute) {
  const std::int64_t size = builder.output_shape().slice(1).size();
  const Pieces pieces = Pieces::even(images[0], kTileElements / images.slice(1).size());
  const Epilogue epilogue = builder.epilogue();
  const auto run = [=](const Frame& frame, std::int64_t tile) {
    const Region region{pieces.first(tile) * size, pieces.length(tile) * size};
    epilogue.produce(frame, frame.scratch, region, [&](float* to, std::int64_t) {
      for (std::int64_t image = pieces.first(tile); image < pieces.end(tile); ++image, to += size) {
        compute(frame, image, to);
      }
    });
  };
  builder.add({.tiles = pieces.count(),
               .cycles = static_cast<double>(images.size()) + epilogue.cycles(images[0] * size),
               .scratch_bytes = epilogue.scratch_bytes(pieces.size * size),
               .run = run});
}

}  // namespace

void build_pooling(KernelBuilder& builder) {
  const Shape& images = builder.input_shape(0);
  const Pooling pooling = describe_pooling(builder, images, builder.op() == Op::max_pool);
  const std::int64_t image_size = images.slice(1).size();
  const Buffer input = builder.input(0);
  add_image_loop(builder, images, [=](const Frame& frame, std::int64_t image, float* to) {
    pool_image(pooling, frame.data(input) + image * image_size, to);
  });
}

void build_pooling_gradient(KernelBuilder& builder) {
  const Shape& images = builder.output_shape();
  const Pooling pooling = describe_pooling(builder, images, builder.op() == Op::max_pool_gradient);
  const std::int64_t image_size = images.slice(1).size();
  const std::int64_t pooled_size = builder.input_shape(0).slice(1).size();
  const Buffer gradient = builder.input(0);
  const Buffer input = pooling.largest ? builder.input(1) : -1;
  add_image_loop(builder, images, [=](const Frame& frame, std::int64_t image, float* to) {
    pool_image_gradient(pooling, pooling.largest ? frame.data(input) + image * image_size : nullptr,
                        frame.data(gradient) + image * pooled_size, to);
  });
}

}  // namespace covey::cpu
