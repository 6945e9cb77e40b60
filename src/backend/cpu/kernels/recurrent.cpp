// Recurrent layers and their gradients. All work is on packed steps, so padding costs nothing.

#include <algorithm>

#include "backend/cpu/kernels/packed_steps.h"
#include "backend/cpu/simd/cells.h"
#include "backend/cpu/simd/reduce.h"
#include "base/integers.h"

namespace covey::cpu {
namespace {

/// A matrix within a buffer, with a row for each place or rank.
struct BufferRows {
  Buffer buffer;
  std::int64_t width;
  std::int64_t stride = width;
  std::int64_t offset = 0;

  /// Rows that are a power of two apart would all compete for the same cache sets.
  static BufferRows spaced(Buffer buffer, std::int64_t width, std::int64_t offset = 0) {
    return {buffer, width, width + kKeptRowSpace, offset};
  }

  std::int64_t end(std::int64_t rows) const { return offset + rows * stride; }
  float* at(const Frame& frame, std::int64_t row) const { return frame.data(buffer) + end(row); }
};

BufferRows temporary_rows(KernelBuilder& builder, std::int64_t rows, std::int64_t width) {
  return BufferRows::spaced(builder.temporary(rows * (width + kKeptRowSpace) * sizeof(float)),
                            width);
}

/// A weight that is packed once for all the products of a run.
class PackedWeight {
 public:
  PackedWeight(KernelBuilder& builder, std::size_t input, bool transposed)
      : depth_(builder.input_shape(input)[transposed ? 1 : 0]),
        columns_(builder.input_shape(input)[transposed ? 0 : 1]),
        buffer_(builder.temporary(depth_ * round_up(columns_, kMaxLanes) * sizeof(float))) {
    const Pieces pieces{columns_, kGemmColumns};
    const auto run = [=, *this, from = builder.input(input)](const Frame& frame,
                                                             std::int64_t tile) {
      const std::int64_t column_stride = transposed ? depth_ : 1;
      pack_columns({frame.data(from) + pieces.first(tile) * column_stride, depth_,
                    pieces.length(tile), transposed ? 1 : columns_, column_stride},
                   frame.data(buffer_) + pieces.first(tile) * depth_);
    };
    builder.add({.tiles = pieces.count(), .cycles = static_cast<double>(size()), .run = run});
  }

  std::int64_t size() const { return depth_ * columns_; }

  /// Multiplies `rows` rows of `a`, from `first` on, by the weight.
  void multiply(const Frame& frame, const BufferRows& a, std::int64_t first, std::int64_t rows,
                float* c, std::int64_t c_stride, bool adds = false) const {
    gemm({rows, columns_, depth_, a.at(frame, first), a.stride, 1, frame.data(buffer_), 0, c,
          c_stride, adds, true},
         {}, reinterpret_cast<float*>(frame.scratch));
  }

 private:
  std::int64_t depth_;
  std::int64_t columns_;
  Buffer buffer_;
};

/// A layer's sizes, and what it keeps of each place for the gradient.
struct Recurrence {
  Recurrence(const KernelBuilder& builder, const Shape& x, Buffer kept)
      : cell(cell_of(builder.attributes())),
        units(builder.input_shape(2)[0]),
        state_width(widths_of(cell).state * units),
        places(x[0] * x[1]),
        gates(BufferRows::spaced(kept, widths_of(cell).gates * units)),
        before(BufferRows::spaced(kept, units, gates.end(places))),
        extra{kept, units, units, before.end(places)},
        inputs(BufferRows::spaced(kept, x[2], extra.end(places))) {}

  bool is_gru() const { return cell == CellKind::gru; }

  CellKind cell;
  std::int64_t units;
  std::int64_t state_width;
  std::int64_t places;
  BufferRows gates;
  /// The output of the step before.
  BufferRows before;
  BufferRows extra;
  BufferRows inputs;
};

void copy_state(const Frame& frame, std::optional<Buffer> from, std::int64_t row,
                std::int64_t width, float* to) {
  if (from) {
    std::copy_n(frame.data(*from) + row * width, width, to);
  } else {
    std::fill_n(to, width, 0.0F);
  }
}

void add_input_products(KernelBuilder& builder, const StepPacking& packing,
                        const Recurrence& layer) {
  const PackedWeight weight(builder, 1, false);
  const BufferRows x{builder.input(0), layer.inputs.width};
  packing.add_over_places(
      builder, weight.size(), 0,
      [=](const Frame& frame, const PackedSteps& steps, std::int64_t first, std::int64_t end) {
        for (std::int64_t place = first; place < end; ++place)
          std::copy_n(x.at(frame, steps.origin[place]), x.width, layer.inputs.at(frame, place));
        weight.multiply(frame, layer.inputs, first, end - first, layer.gates.at(frame, first),
                        layer.gates.stride);
      });
}

/// Takes some rows through all their steps.
struct ForwardWalk {
  Recurrence layer;
  PackedWeight weight;
  Buffer bias;
  std::optional<Buffer> first_state;
  /// By row.
  BufferRows states;
  std::optional<Buffer> outputs;
  /// A GRU's, by rank.
  BufferRows products;

  void operator()(const Frame& frame, const PackedSteps& steps, std::int64_t first,
                  std::int64_t end) const {
    for (std::int64_t rank = first; rank < end; ++rank)
      copy_state(frame, first_state, steps.row[rank], states.width,
                 states.at(frame, steps.row[rank]));
    for (std::int64_t step = 0; step < steps.length[first]; ++step)
      take_step(frame, steps, steps.start[step], first, first + steps.active(step, first, end));
    if (outputs) steps.clear_padding(first, end, frame.data(*outputs), layer.units);
  }

  void take_step(const Frame& frame, const PackedSteps& steps, std::int64_t start,
                 std::int64_t first, std::int64_t end) const {
    for (std::int64_t rank = first; rank < end; ++rank)
      std::copy_n(states.at(frame, steps.row[rank]), layer.units,
                  layer.before.at(frame, start + rank));
    weight.multiply(
        frame, layer.before, start + first, end - first,
        layer.is_gru() ? products.at(frame, first) : layer.gates.at(frame, start + first),
        layer.gates.stride, !layer.is_gru());
    for (std::int64_t rank = first; rank < end; ++rank) {
      const std::int64_t place = start + rank;
      float* state = states.at(frame, steps.row[rank]);
      advance_cell(layer.cell, {layer.units, layer.gates.at(frame, place), products.at(frame, rank),
                                frame.data(bias), layer.extra.at(frame, place), state});
      if (outputs)
        std::copy_n(state, layer.units, frame.data(*outputs) + steps.origin[place] * layer.units);
    }
  }
};

/// Takes some rows back through all their steps, and leaves the gradients of both products.
struct BackwardWalk {
  Recurrence layer;
  PackedWeight weight;
  std::optional<Buffer> of_outputs;
  std::optional<Buffer> of_last_state;
  BufferRows of_first_state;
  /// By rank.
  BufferRows of_states;
  BufferRows of_gates;
  /// The same as `of_gates`, but for a GRU.
  BufferRows of_recurrent;

  void operator()(const Frame& frame, const PackedSteps& steps, std::int64_t first,
                  std::int64_t end) const {
    for (std::int64_t rank = first; rank < end; ++rank)
      copy_state(frame, of_last_state, steps.row[rank], of_states.width, of_states.at(frame, rank));
    for (std::int64_t step = steps.length[first] - 1; step >= 0; --step)
      take_step(frame, steps, steps.start[step], first, first + steps.active(step, first, end));
    for (std::int64_t rank = first; rank < end; ++rank)
      std::copy_n(of_states.at(frame, rank), of_states.width,
                  of_first_state.at(frame, steps.row[rank]));
  }

  void take_step(const Frame& frame, const PackedSteps& steps, std::int64_t start,
                 std::int64_t first, std::int64_t end) const {
    for (std::int64_t rank = first; rank < end; ++rank) {
      const std::int64_t place = start + rank;
      float* of_state = of_states.at(frame, rank);
      if (of_outputs)
        accumulate(frame.data(*of_outputs) + steps.origin[place] * layer.units, layer.units,
                   of_state);
      unwind_cell(layer.cell, {layer.units, layer.gates.at(frame, place),
                               layer.extra.at(frame, place), layer.before.at(frame, place),
                               of_state, of_gates.at(frame, place), of_recurrent.at(frame, place)});
    }
    weight.multiply(frame, of_recurrent, start + first, end - first, of_states.at(frame, first),
                    of_states.stride, true);
  }
};

void add_input_gradient(KernelBuilder& builder, const StepPacking& packing, BufferRows of_gates) {
  const PackedWeight weight(builder, 1, true);
  const BufferRows of_x{builder.output(0), builder.output_shape()[2]};
  packing.add_over_places(
      builder, weight.size(), StepPacking::kMostPlaces * of_x.width * sizeof(float),
      [=](const Frame& frame, const PackedSteps& steps, std::int64_t first, std::int64_t end) {
        auto* row = reinterpret_cast<float*>(frame.scratch + kGemmScratchBytes);
        weight.multiply(frame, of_gates, first, end - first, row, of_x.width);
        for (std::int64_t place = first; place < end; ++place, row += of_x.width)
          std::copy_n(row, of_x.width, of_x.at(frame, steps.origin[place]));
      });
  packing.add_over_ranks(
      builder, 0,
      [=](const Frame& frame, const PackedSteps& steps, std::int64_t first, std::int64_t end) {
        steps.clear_padding(first, end, of_x.at(frame, 0), of_x.width);
      });
}

/// `to` = `inputs`ᵀ `gradients`, over the places that there are.
void add_packed_weight_gradient(KernelBuilder& builder, const StepPacking& packing,
                                std::int64_t places, BufferRows inputs, BufferRows gradients,
                                Buffer to) {
  const Pieces rows = Pieces::even(inputs.width, kGemmMostRows, kGemmRows);
  const Pieces columns = Pieces::even(gradients.width, 4 * kGemmColumns, kGemmColumns);
  const auto run = [=](const Frame& frame, std::int64_t tile) {
    const std::int64_t row = tile / columns.count();
    const std::int64_t column = tile % columns.count();
    gemm({rows.length(row), columns.length(column), packing.in(frame).count(),
          inputs.at(frame, 0) + rows.first(row), 1, inputs.stride,
          gradients.at(frame, 0) + columns.first(column), gradients.stride,
          frame.data(to) + rows.first(row) * columns.total + columns.first(column), columns.total},
         {}, reinterpret_cast<float*>(frame.scratch));
  };
  builder.add(
      {.tiles = rows.count() * columns.count(),
       .cycles = static_cast<double>(places * rows.total * columns.total) / kProductsPerCycle,
       .scratch_bytes = kGemmScratchBytes,
       .run = run});
}

/// A tile for each part of the bias.
void add_bias_gradient(KernelBuilder& builder, const StepPacking& packing,
                       const BackwardWalk& walk) {
  const std::int64_t units = walk.layer.units;
  const auto run = [=, to = builder.output(3)](const Frame& frame, std::int64_t part) {
    const bool is_recurrent = part * units == walk.of_gates.width;
    const BufferRows& from = is_recurrent ? walk.of_recurrent : walk.of_gates;
    const std::int64_t column = (is_recurrent ? part - 1 : part) * units;
    float* sums = frame.data(to) + part * units;
    std::fill_n(sums, units, 0.0F);
    for (std::int64_t place = 0, count = packing.in(frame).count(); place < count; ++place)
      accumulate(from.at(frame, place) + column, units, sums);
  };
  builder.add({.tiles = widths_of(walk.layer.cell).biases,
               .cycles = static_cast<double>(walk.layer.places * walk.of_gates.width) / 2,
               .run = run});
}

}  // namespace

void build_recurrent(KernelBuilder& builder) {
  const Shape& x = builder.input_shape(0);
  const Recurrence layer(builder, x, builder.output(2));
  const StepPacking packing(builder, 4, x);
  add_input_products(builder, packing, layer);
  const ForwardWalk walk{layer,
                         {builder, 2, false},
                         builder.input(3),
                         unless_absent(builder, 5),
                         {builder.output(1), layer.state_width},
                         builder.is_used(0) ? std::optional(builder.output(0)) : std::nullopt,
                         temporary_rows(builder, x[0], layer.is_gru() ? layer.gates.width : 0)};
  packing.add_over_ranks(builder, walk.weight.size(), walk);
}

void build_recurrent_gradient(KernelBuilder& builder) {
  const Shape& x = builder.output_shape();
  const Recurrence layer(builder, x, builder.input(0));
  const StepPacking packing(builder, 5, x);
  const BufferRows of_gates = temporary_rows(builder, layer.places, layer.gates.width);
  const BackwardWalk walk{
      layer,
      {builder, 2, true},
      unless_absent(builder, 3),
      unless_absent(builder, 4),
      {builder.output(4), layer.state_width},
      temporary_rows(builder, x[0], layer.state_width),
      of_gates,
      layer.is_gru() ? temporary_rows(builder, layer.places, of_gates.width) : of_gates};
  packing.add_over_ranks(builder, walk.weight.size(), walk);
  if (builder.is_used(0)) add_input_gradient(builder, packing, of_gates);
  if (builder.is_used(1))
    add_packed_weight_gradient(builder, packing, layer.places, layer.inputs, of_gates,
                               builder.output(1));
  if (builder.is_used(2)) {
    add_packed_weight_gradient(builder, packing, layer.places, layer.before, walk.of_recurrent,
                               builder.output(2));
  }
  if (builder.is_used(3)) add_bias_gradient(builder, packing, walk);
}

}  // namespace covey::cpu
