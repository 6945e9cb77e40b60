#include "backend/cpu/kernels/packed_steps.h"

#include <algorithm>
#include <numeric>

#include "backend/refusals.h"
#include "base/integers.h"

namespace covey::cpu {
namespace {

std::int64_t checked_length(const std::int32_t* lengths, std::int64_t row, std::int64_t time) {
  if (lengths[row] < 0 || lengths[row] > time) refuse_length(lengths[row], row, time);
  return lengths[row];
}

void rank_rows(const PackedSteps& steps, const std::int32_t* lengths, bool reverse) {
  std::iota(steps.row, steps.row + steps.rows, 0);
  if (lengths != nullptr) {
    for (std::int64_t row = 0; row < steps.rows; ++row) checked_length(lengths, row, steps.time);
    std::ranges::sort(steps.row, steps.row + steps.rows, {},
                      [&](std::int64_t row) { return std::pair(-lengths[row], row); });
  }
  for (std::int64_t rank = 0; rank < steps.rows; ++rank)
    steps.length[rank] = lengths != nullptr ? lengths[steps.row[rank]] : steps.time;
  std::int64_t place = 0;
  for (std::int64_t step = 0; step <= steps.time; ++step) {
    steps.start[step] = place;
    for (std::int64_t rank = 0; rank < steps.rows && steps.length[rank] > step; ++rank) {
      steps.origin[place++] =
          steps.row[rank] * steps.time + (reverse ? steps.length[rank] - 1 - step : step);
    }
  }
}

/// Where the ranks of one of `parts` start, so that all have about equally many steps.
std::int64_t first_rank_of(const PackedSteps& steps, std::int64_t part, std::int64_t parts) {
  if (part == parts) return steps.rows;
  std::int64_t rank = 0;
  for (std::int64_t before = 0; before * parts < steps.count() * part; ++rank)
    before += steps.length[rank];
  return rank;
}

}  // namespace

void PackedSteps::clear_padding(std::int64_t first, std::int64_t end, float* array,
                                std::int64_t width) const {
  for (std::int64_t rank = first; rank < end; ++rank)
    std::fill_n(array + (row[rank] * time + length[rank]) * width, (time - length[rank]) * width,
                0.0F);
}

std::optional<Buffer> unless_absent(const KernelBuilder& builder, std::size_t input) {
  return builder.input_shape(input).rank() > 0 ? std::optional(builder.input(input)) : std::nullopt;
}

StepPacking::StepPacking(KernelBuilder& builder, std::size_t lengths, const Shape& x)
    : rows_(x[0]),
      time_(x[1]),
      buffer_(builder.temporary((2 * rows_ + time_ + 1 + rows_ * time_) * sizeof(std::int64_t))) {
  builder.add(
      {.run = [*this, given = unless_absent(builder, lengths),
               reverse = builder.attributes().flag("reverse")](const Frame& frame, std::int64_t) {
        rank_rows(in(frame), given ? frame.data<std::int32_t>(*given) : nullptr, reverse);
      }});
}

PackedSteps StepPacking::in(const Frame& frame) const {
  auto* numbers = frame.data<std::int64_t>(buffer_);
  return {
      rows_, time_, numbers, numbers + rows_, numbers + 2 * rows_, numbers + 2 * rows_ + time_ + 1};
}

double StepPacking::cycles(std::int64_t products) const {
  return static_cast<double>(rows_ * time_) * static_cast<double>(products) / kProductsPerCycle;
}

void StepPacking::add_over_places(KernelBuilder& builder, std::int64_t products,
                                  std::size_t more_scratch, RangeFunction run) const {
  builder.add({.tiles = divide_up(rows_ * time_, kMostPlaces),
               .cycles = cycles(products),
               .scratch_bytes = gemm_scratch_bytes(builder.precision()) + more_scratch,
               .run = [*this, function = std::move(run)](const Frame& frame, std::int64_t tile) {
                 const PackedSteps steps = in(frame);
                 const Pieces pieces{steps.count(), kMostPlaces};
                 if (tile < pieces.count())
                   function(frame, steps, pieces.first(tile), pieces.end(tile));
               }});
}

// Each part reads all weights at every step, so there are no more parts than workers. A row has the
// same bits whichever rows go with it.
void StepPacking::add_over_ranks(KernelBuilder& builder, std::int64_t products,
                                 RangeFunction run) const {
  const std::int64_t tiles = divide_up(rows_, kGemmRows);
  const auto run_part = [*this, tiles, function = std::move(run)](const Frame& frame,
                                                                  std::int64_t part) {
    const std::int64_t parts = std::min<std::int64_t>(tiles, frame.workers);
    if (part >= parts) return;
    const PackedSteps steps = in(frame);
    const std::int64_t first = first_rank_of(steps, part, parts);
    const Pieces blocks = Pieces::even(first_rank_of(steps, part + 1, parts) - first, kMostPlaces);
    for (std::int64_t block = 0; block < blocks.count(); ++block)
      function(frame, steps, first + blocks.first(block), first + blocks.end(block));
  };
  builder.add({.tiles = tiles,
               .cycles = cycles(products),
               .scratch_bytes = gemm_scratch_bytes(builder.precision()),
               .run = run_part});
}

void build_positions(KernelBuilder& builder) {
  builder.add_loop(
      builder.output_shape()[0], 1, 1,
      [to = builder.output()](const Frame& frame, std::int64_t first, std::int64_t end) {
        auto* numbers = frame.data<std::int32_t>(to);
        std::iota(numbers + first, numbers + end, static_cast<std::int32_t>(first));
      });
}

void build_sequence_mask(KernelBuilder& builder) {
  const std::int64_t time = builder.output_shape()[1];
  const auto run = [=, lengths = builder.input(0), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) {
      const std::int64_t length = checked_length(frame.data<std::int32_t>(lengths), row, time);
      std::fill_n(std::fill_n(frame.data<bool>(to) + row * time, length, true), time - length,
                  false);
    }
  };
  builder.add_loop(builder.output_shape()[0], time, 0.1, run);
}

}  // namespace covey::cpu
