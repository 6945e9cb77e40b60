// The gradients of recurrent layers.

#include "backend/cpu/kernels/recurrence.h"
#include "backend/cpu/simd/reduce.h"

namespace covey::cpu {
namespace {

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

/// The bias's gradient, as a sum for each range of places and then the sum of those.
class BiasSums {
 public:
  BiasSums(KernelBuilder& builder, const BackwardWalk& walk)
      : gates_(walk.of_gates),
        recurrent_(walk.of_recurrent),
        sums_(temporary_rows(builder, divide_up(walk.layer.places, StepPacking::kMostPlaces),
                             widths_of(walk.layer.cell).biases * walk.layer.units)) {}

  void operator()(const Frame& frame, const PackedSteps&, std::int64_t first,
                  std::int64_t end) const {
    float* sums = sums_.at(frame, first / StepPacking::kMostPlaces);
    // A GRU has a second bias for the last part of its recurrent product.
    const std::int64_t more = sums_.width - gates_.width;
    std::fill_n(sums, sums_.width, 0.0F);
    for (std::int64_t place = first; place < end; ++place) {
      accumulate(gates_.at(frame, place), gates_.width, sums);
      accumulate(recurrent_.at(frame, place) + gates_.width - more, more, sums + gates_.width);
    }
  }

  void add_total(KernelBuilder& builder, const StepPacking& packing, Buffer to) const {
    builder.add({.run = [=, sums = sums_](const Frame& frame, std::int64_t) {
      const std::int64_t count = divide_up(packing.in(frame).count(), StepPacking::kMostPlaces);
      std::fill_n(frame.data(to), sums.width, 0.0F);
      for (std::int64_t range = 0; range < count; ++range)
        accumulate(sums.at(frame, range), sums.width, frame.data(to));
    }});
  }

 private:
  BufferRows gates_;
  BufferRows recurrent_;
  BufferRows sums_;
};

/// Takes the bias's sums along, while the gates' gradients are in cache.
void add_input_gradient(KernelBuilder& builder, const StepPacking& packing, BufferRows of_gates,
                        const BiasSums& bias) {
  const PackedWeight weight(builder, 1, true);
  const std::size_t taken = gemm_scratch_bytes(builder.precision());
  const BufferRows of_x{builder.output(0), builder.output_shape()[2]};
  packing.add_over_places(
      builder, weight.size(), StepPacking::kMostPlaces * of_x.width * sizeof(float),
      [=](const Frame& frame, const PackedSteps& steps, std::int64_t first, std::int64_t end) {
        bias(frame, steps, first, end);
        auto* row = reinterpret_cast<float*>(frame.scratch + taken);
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
  const auto run = [=, precision = builder.precision()](const Frame& frame, std::int64_t tile) {
    const std::int64_t row = tile / columns.count();
    const std::int64_t column = tile % columns.count();
    gemm({rows.length(row), columns.length(column), packing.in(frame).count(),
          inputs.at(frame, 0) + rows.first(row), 1, inputs.stride,
          gradients.at(frame, 0) + columns.first(column), gradients.stride,
          frame.data(to) + rows.first(row) * columns.total + columns.first(column), columns.total},
         {}, reinterpret_cast<float*>(frame.scratch), precision);
  };
  builder.add(
      {.tiles = rows.count() * columns.count(),
       .cycles = static_cast<double>(places * rows.total * columns.total) / kProductsPerCycle,
       .scratch_bytes = gemm_scratch_bytes(builder.precision()),
       .run = run});
}

}  // namespace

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
  const BiasSums bias(builder, walk);
  if (builder.is_used(0)) {
    add_input_gradient(builder, packing, of_gates, bias);
  } else if (builder.is_used(3)) {
    packing.add_over_places(builder, 8 * of_gates.width, 0, bias);
  }
  if (builder.is_used(1))
    add_packed_weight_gradient(builder, packing, layer.places, layer.inputs, of_gates,
                               builder.output(1));
  if (builder.is_used(2)) {
    add_packed_weight_gradient(builder, packing, layer.places, layer.before, walk.of_recurrent,
                               builder.output(2));
  }
  if (builder.is_used(3)) bias.add_total(builder, packing, builder.output(3));
}

}  // namespace covey::cpu
