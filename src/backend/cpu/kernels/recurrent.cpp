// Recurrent layers. All work is on packed steps, so padding costs nothing.

#include "backend/cpu/kernels/recurrence.h"

namespace covey::cpu {
namespace {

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

}  // namespace covey::cpu
