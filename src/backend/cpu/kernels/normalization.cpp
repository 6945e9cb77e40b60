// Batch norm's sums, and layer norm. They are bound by memory, so each reads its inputs once.

#include <algorithm>
#include <optional>

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/reduce.h"
#include "backend/cpu/simd/rows.h"
#include "base/integers.h"

namespace covey::cpu {
namespace {

Pieces chunks_of_rows(const Shape& shape) {
  constexpr std::int64_t kLeastRows = 64;
  return Pieces::even(shape.size() / shape[-1], std::max(kTileElements / shape[-1], kLeastRows));
}

/// One chunk of an input as floats: where it lies, or widened into one of two places in the
/// scratch.
struct ChunkReader {
  FloatInput input;
  Pieces chunks;
  std::int64_t channels;
  std::int64_t place = 0;

  std::size_t scratch_bytes() const {
    return input.is_narrow ? (place + 1) * chunks.size * channels * sizeof(float) : 0;
  }

  const float* operator()(const Frame& frame, std::int64_t chunk) const {
    const Elements first = input.in(frame) + chunks.first(chunk) * channels;
    if (!first.is_narrow) return static_cast<const float*>(first.first);
    float* to = reinterpret_cast<float*>(frame.scratch) + place * chunks.size * channels;
    widen_bf16(first, chunks.length(chunk) * channels, to);
    return to;
  }
};

}  // namespace

// Each chunk is summed around its own mean while it is in cache, and the chunks are then joined as
// by Chan, Golub and LeVeque. So a large mean costs no digits.
void build_moments(KernelBuilder& builder) {
  const std::int64_t channels = builder.output_shape()[0];
  const Pieces chunks = chunks_of_rows(builder.input_shape(0));
  const Buffer partials = builder.temporary(chunks.count() * 3 * channels * sizeof(float));
  const ChunkReader x{builder.float_input(0), chunks, channels};
  const auto summarise = [=](const Frame& frame, std::int64_t chunk) {
    float* centres = frame.data(partials) + chunk * 3 * channels;
    float* sums = centres + channels;
    const float* rows = x(frame, chunk);
    reduce_function(Op::sum, DType::f32)(reinterpret_cast<const Lane*>(rows), chunks.length(chunk),
                                         channels, channels, reinterpret_cast<Lane*>(centres));
    for (float& centre : std::span(centres, channels))
      centre /= static_cast<float>(chunks.length(chunk));
    sum_centred({rows, nullptr, centres, chunks.length(chunk), channels}, sums, sums + channels);
  };
  builder.add({.tiles = chunks.count(),
               .cycles = 0.5 * static_cast<double>(chunks.total * channels),
               .scratch_bytes = x.scratch_bytes(),
               .run = summarise});

  const auto join_chunks = [=, means = builder.output(0), variances = builder.output(1)](
                               const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t channel = first; channel < end; ++channel) {
      const float* own = frame.data(partials) + channel;
      const double origin = chunks.count() > 0 ? own[0] : 0;
      double sum = 0;
      double squares = 0;
      for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk, own += 3 * channels) {
        const auto rows = static_cast<double>(chunks.length(chunk));
        const double shift = own[0] - origin;
        sum += own[channels] + rows * shift;
        squares += own[2 * channels] + shift * (2 * own[channels] + rows * shift);
      }
      const double mean = sum / static_cast<double>(chunks.total);
      frame.data(means)[channel] = static_cast<float>(origin + mean);
      frame.data(variances)[channel] = static_cast<float>(
          std::max(squares / static_cast<double>(chunks.total) - mean * mean, 0.0));
    }
  };
  builder.add_loop(channels, chunks.count(), 4, join_chunks);
}

void build_normalization_sums(KernelBuilder& builder) {
  const std::int64_t channels = builder.output_shape()[0];
  const Pieces chunks = chunks_of_rows(builder.input_shape(0));
  const TensorType partial_type{DType::f32, {1, chunks.count(), channels}};
  const Buffer sums = builder.temporary(partial_type.byte_size());
  const Buffer products = builder.temporary(partial_type.byte_size());
  const ChunkReader x{builder.float_input(0), chunks, channels};
  const ChunkReader gradient{builder.float_input(1), chunks, channels, 1};
  const auto run = [=, mean = builder.input(2)](const Frame& frame, std::int64_t chunk) {
    sum_centred(
        {x(frame, chunk), gradient(frame, chunk), frame.data(mean), chunks.length(chunk), channels},
        frame.data(sums) + chunk * channels, frame.data(products) + chunk * channels);
  };
  builder.add({.tiles = chunks.count(),
               .cycles = 0.5 * static_cast<double>(chunks.total * channels),
               .scratch_bytes = std::max(x.scratch_bytes(), gradient.scratch_bytes()),
               .run = run});
  add_reduction(builder, Op::sum, partial_type, sums, builder.output(0));
  add_reduction(builder, Op::sum, partial_type, products, builder.output(1));
}

void build_standardize(KernelBuilder& builder) {
  const std::int64_t width = builder.output_shape()[-1];
  const Pieces rows =
      Pieces::even(builder.output_shape().size() / width, kTileElements / 2 / width);
  const Epilogue epilogue = builder.epilogue();
  const auto gradient = builder.input_count() > 2 ? std::optional(builder.input(2)) : std::nullopt;
  const auto run = [=, x = builder.input(0), epsilon = builder.input(1)](const Frame& frame,
                                                                         std::int64_t tile) {
    const Region region{rows.first(tile) * width, width, rows.length(tile), width};
    epilogue.produce(frame, frame.scratch, region, [&](float* to, std::int64_t) {
      standardize_rows(frame.data(x) + region.first,
                       gradient ? frame.data(*gradient) + region.first : nullptr, region.rows,
                       width, *frame.data(epsilon), to);
    });
  };
  builder.add(
      {.tiles = rows.count(),
       .cycles = static_cast<double>(rows.total * width) + epilogue.cycles(rows.total * width),
       .scratch_bytes = epilogue.scratch_bytes(rows.size * width),
       .run = run});
}

}  // namespace covey::cpu
