// Ops on rows that have lengths of their own. A recurrent layer takes a product and a kernel of its
// cells for each step, over all rows; the products that need no earlier step cover all steps at
// once.

#include "backend/cuda/kernels/kernels.h"
#include "backend/refusals.h"
#include "graph/ops/recurrent.h"

namespace covey::cuda {
namespace {

/// A scalar stands for an operand that is absent, which a kernel sees as an empty array.
ArrayView unless_absent(const KernelBuilder& builder, std::size_t input) {
  ArrayView array = builder.input_array(input);
  if (builder.input_shape(input).rank() == 0) array.size = 0;
  return array;
}

void add_length_check(KernelBuilder& builder, std::size_t input, std::int64_t time) {
  const ArrayView lengths = unless_absent(builder, input);
  KernelSource kernel;
  kernel.add("for_each<{}>(block, [&](Index row) {{ trial.accepts({}[row], {}, row); }});",
             lengths.size, kernel.array(lengths), time + 1);
  kernel.use_threads(lengths.size);
  kernel.explain = [buffer = builder.input(input), type = builder.input_type(input), time](
                       const ReadBuffer& read, std::int64_t row) {
    refuse_length(read(buffer, type).values<std::int32_t>()[row], row, time);
  };
  builder.add(kernel);
}

/// A layer's sizes, and what it keeps of each place for the gradient, as device/cells.cuh has them.
struct Layer {
  Layer(const KernelBuilder& builder, const Shape& x, std::size_t lengths_input, Buffer kept)
      : cell(cell_of(builder.attributes())),
        rows(x[0]),
        time(x[1]),
        features(x[2]),
        units(builder.input_shape(2)[0]),
        width(widths_of(cell).gates * units),
        state_width(widths_of(cell).state * units),
        is_reversed(builder.attributes().flag("reverse")),
        lengths(unless_absent(builder, lengths_input)),
        gates{{kept}, "float", places() * width},
        before(after(gates, units)),
        extra(after(before, units)),
        inputs(after(extra, features)) {}

  std::int64_t places() const { return rows * time; }

  ArrayView after(const ArrayView& earlier, std::int64_t columns) const {
    return {{earlier.place.buffer, earlier.place.offset + earlier.size * sizeof(float)},
            "float",
            places() * columns};
  }

  void declare_places(KernelSource& kernel) const {
    kernel.add("const Places<{}, {}> places{{{}}};", time, is_reversed, kernel.array(lengths));
  }

  /// Adds a kernel that calls a member of each `Unit` at `step`, with `places`, `kept` and
  /// `arrays`.
  void add_units(KernelBuilder& builder, std::string_view member, std::string_view step,
                 const std::vector<ArrayView>& arrays) const {
    KernelSource kernel;
    declare_places(kernel);
    kernel.declare("gates", gates);
    kernel.declare("before", before);
    kernel.declare("extra", extra);
    std::string arguments;
    for (const ArrayView& array : arrays) arguments += ", " + kernel.array(array);
    kernel.add(
        "for_each<{}>(block, [&](Index i) {{ Unit<{}, {}>(places, i, {}).{}(places, {{gates, "
        "before, "
        "extra}}{}); }});",
        rows * units, static_cast<int>(cell), units, step, member, arguments);
    kernel.use_threads(rows * units);
    builder.add(kernel);
  }

  CellKind cell;
  std::int64_t rows;
  std::int64_t time;
  std::int64_t features;
  std::int64_t units;
  /// Of all gates, and of a row's state.
  std::int64_t width;
  std::int64_t state_width;
  bool is_reversed;
  ArrayView lengths;
  ArrayView gates;
  ArrayView before;
  ArrayView extra;
  ArrayView inputs;
};

void add_copy_or_zeros(KernelBuilder& builder, const ArrayView& from, const ArrayView& to) {
  KernelSource kernel;
  builder.add_each(kernel, from.size > 0 ? kernel.array(from) + "[i]" : "0.0F", to);
}

/// Takes the gradient of the state back through all steps, and leaves those of both products.
void add_backward_walk(KernelBuilder& builder, const Layer& layer, const ArrayView& of_gates,
                       const ArrayView& of_products) {
  const ArrayView of_states = builder.output_array(4);
  const ArrayView through_weight = builder.temporary_floats(layer.rows * layer.units);
  const std::string step = fmt::format("({} - trial.round())", layer.time - 1);
  add_copy_or_zeros(builder, unless_absent(builder, 4), of_states);
  builder.repeat(layer.time, [&] {
    layer.add_units(builder, "unwind", step,
                    {unless_absent(builder, 3), of_states, of_gates, of_products});
    add_product(builder,
                {.rows = layer.rows,
                 .columns = layer.units,
                 .depth = layer.width,
                 .a = Factor::strided(of_products, layer.time * layer.width, 1,
                                      fmt::format("{} * {}", step, layer.width)),
                 .b = Factor::strided(builder.input_array(2), layer.width, 1)},
                through_weight);
    KernelSource kernel;
    kernel.declare("of_states", of_states);
    kernel.declare("more", through_weight);
    kernel.add(
        "for_each<{0}>(block, [&](Index i) {{ of_states[i / {1} * {2} + i % {1}] += more[i]; }});",
        through_weight.size, layer.units, layer.state_width);
    kernel.use_threads(through_weight.size);
    builder.add(kernel);
  });
}

// A GRU has a second bias, for the last part of its recurrent product.
void add_bias_gradient(KernelBuilder& builder, const Layer& layer, const ArrayView& of_gates,
                       const ArrayView& of_products) {
  const ArrayView of_bias = builder.output_array(3);
  const auto element = [&](KernelSource& kernel) {
    kernel.declare("of_gates", of_gates);
    kernel.declare("of_products", of_products);
    return fmt::format(
        "i % {0} < {1} ? of_gates[i / {0} * {1} + i % {0}] : of_products[i / {0} * {1} + i % {0} - "
        "{2}]",
        of_bias.size, layer.width, layer.units);
  };
  add_reduction(builder, {{1, layer.places(), of_bias.size}, element}, of_bias);
}

}  // namespace

void build_positions(KernelBuilder& builder) {
  KernelSource kernel;
  builder.add_each(kernel, "i");
}

void build_sequence_mask(KernelBuilder& builder) {
  const std::int64_t time = builder.output_shape()[1];
  add_length_check(builder, 0, time);
  KernelSource kernel;
  kernel.declare("lengths", builder.input_array(0));
  builder.add_each(kernel, fmt::format("i % {0} < lengths[i / {0}]", time));
}

void build_recurrent(KernelBuilder& builder) {
  const Layer layer(builder, builder.input_shape(0), 4, builder.output(2));
  add_length_check(builder, 4, layer.time);
  KernelSource ordering;
  layer.declare_places(ordering);
  ordering.declare("x", builder.input_array(0));
  builder.add_each(
      ordering,
      fmt::format("places.is_real(i / {0}) ? x[places.mirrored(i / {0}) * {0} + i % {0}] : 0",
                  layer.features),
      layer.inputs);
  add_product(builder,
              {.rows = layer.places(),
               .columns = layer.width,
               .depth = layer.features,
               .a = Factor::strided(layer.inputs, layer.features, 1),
               .b = Factor::strided(builder.input_array(1), 1, layer.width)},
              layer.gates);

  const ArrayView states = builder.output_array(1);
  const ArrayView products = builder.temporary_floats(layer.rows * layer.width);
  ArrayView outputs = builder.output_array(0);
  if (!builder.is_used(0)) outputs.size = 0;
  add_copy_or_zeros(builder, unless_absent(builder, 5), states);
  builder.repeat(layer.time, [&] {
    add_product(builder,
                {.rows = layer.rows,
                 .columns = layer.width,
                 .depth = layer.units,
                 .a = Factor::strided(states, layer.state_width, 1),
                 .b = Factor::strided(builder.input_array(2), 1, layer.width)},
                products);
    layer.add_units(builder, "advance", "trial.round()",
                    {products, builder.input_array(3), states, outputs});
  });
}

void build_recurrent_gradient(KernelBuilder& builder) {
  const Layer layer(builder, builder.output_shape(), 5, builder.input(0));
  add_length_check(builder, 5, layer.time);
  const ArrayView of_gates = builder.temporary_floats(layer.gates.size);
  const ArrayView of_products =
      layer.cell == CellKind::gru ? builder.temporary_floats(layer.gates.size) : of_gates;
  add_backward_walk(builder, layer, of_gates, of_products);

  if (builder.is_used(0)) {
    const auto in_order_of_time = [&](KernelSource& kernel) {
      layer.declare_places(kernel);
      return fmt::format("places.mirrored(i) * {} + k", layer.width);
    };
    add_product(builder,
                {.rows = layer.places(),
                 .columns = layer.features,
                 .depth = layer.width,
                 .a = {of_gates, in_order_of_time, true, layer.width},
                 .b = Factor::strided(builder.input_array(1), layer.width, 1)},
                builder.output_array(0));
  }
  const auto add_weight_gradient = [&](std::size_t output, const ArrayView& inputs,
                                       std::int64_t columns, const ArrayView& gradients) {
    if (!builder.is_used(output)) return;
    add_product(builder,
                {.rows = columns,
                 .columns = layer.width,
                 .depth = layer.places(),
                 .a = Factor::strided(inputs, 1, columns),
                 .b = Factor::strided(gradients, 1, layer.width),
                 .may_split = true},
                builder.output_array(output));
  };
  add_weight_gradient(1, layer.inputs, layer.features, of_gates);
  add_weight_gradient(2, layer.before, layer.units, of_products);
  if (builder.is_used(3)) add_bias_gradient(builder, layer, of_gates, of_products);
}

}  // namespace covey::cuda
