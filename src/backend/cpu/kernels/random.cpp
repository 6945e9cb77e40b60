#include "base/random.h"

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/uniform.h"
#include "base/integers.h"

namespace covey::cpu {

void build_random_uniform(KernelBuilder& builder) {
  const Pieces pieces =
      Pieces::even(builder.output_shape().size(), kTileElements / 4, kUniformGroup);
  const auto stream = static_cast<std::uint64_t>(builder.attributes().integer("stream"));
  const Epilogue epilogue = builder.epilogue();
  const auto run = [=](const Frame& frame, std::int64_t tile) {
    const Region region{pieces.first(tile), pieces.length(tile)};
    epilogue.produce(frame, frame.scratch, region, [&](float* to, std::int64_t) {
      draw_uniform(derive_key(frame.invocation.seed, stream), frame.invocation.draw, region.first,
                   region.columns, to);
    });
  };
  builder.add({.tiles = pieces.count(),
               .cycles = static_cast<double>(2 * pieces.total) + epilogue.cycles(pieces.total),
               .scratch_bytes = epilogue.scratch_bytes(pieces.size),
               .run = run});
}

}  // namespace covey::cpu
