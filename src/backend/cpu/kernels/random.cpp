#include "base/random.h"

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/uniform.h"
#include "base/integers.h"

namespace covey::cpu {
namespace {

/// Some rows of a larger draw, whose places are the input.
void build_random_rows(KernelBuilder& builder) {
  const std::int64_t width = builder.output_shape().slice(1).size();
  const Pieces rows = Pieces::even(builder.output_shape()[0], kTileElements / 4 / width);
  const auto stream = static_cast<std::uint64_t>(builder.attributes().integer("stream"));
  const std::int64_t skipped = skipped_draws(builder.attributes());
  const Epilogue epilogue = builder.epilogue();
  const auto run = [=, places = builder.input(0)](const Frame& frame, std::int64_t tile) {
    const std::uint64_t key = derive_key(frame.invocation.seed, stream);
    const Region region{rows.first(tile) * width, width, rows.length(tile), width};
    epilogue.produce(frame, frame.scratch, region, [&](float* to, std::int64_t) {
      for (std::int64_t row = rows.first(tile); row < rows.end(tile); ++row, to += width)
        draw_uniform(key, frame.invocation.draw,
                     skipped + frame.data<std::int32_t>(places)[row] * width, width, to);
    });
  };
  builder.add(
      {.tiles = rows.count(),
       .cycles = static_cast<double>(2 * rows.total * width) + epilogue.cycles(rows.total * width),
       .scratch_bytes = epilogue.scratch_bytes(rows.size * width),
       .run = run});
}

}  // namespace

void build_random_uniform(KernelBuilder& builder) {
  if (builder.input_count() > 0) return build_random_rows(builder);
  const Pieces pieces =
      Pieces::even(builder.output_shape().size(), kTileElements / 4, kUniformGroup);
  const auto stream = static_cast<std::uint64_t>(builder.attributes().integer("stream"));
  const std::int64_t skipped = skipped_draws(builder.attributes());
  const Epilogue epilogue = builder.epilogue();
  const auto run = [=](const Frame& frame, std::int64_t tile) {
    const Region region{pieces.first(tile), pieces.length(tile)};
    epilogue.produce(frame, frame.scratch, region, [&](float* to, std::int64_t) {
      draw_uniform(derive_key(frame.invocation.seed, stream), frame.invocation.draw,
                   skipped + region.first, region.columns, to);
    });
  };
  builder.add({.tiles = pieces.count(),
               .cycles = static_cast<double>(2 * pieces.total) + epilogue.cycles(pieces.total),
               .scratch_bytes = epilogue.scratch_bytes(pieces.size),
               .run = run});
}

}  // namespace covey::cpu
