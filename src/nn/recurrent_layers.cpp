#include "covey/graph.h"
#include "graph/ops/recurrent.h"
#include "nn/weighted.h"

namespace covey::nn {
namespace {

/// An open forget gate lets early steps reach the end while little has been learnt.
Initializer with_open_forget_gate(const Initializer& initializer) {
  return [initializer](const Scope& scope, const Shape& shape) {
    const std::int64_t units = shape[0] / widths_of(CellKind::lstm).gates;
    const Value ones = broadcast_to(scope.graph().constant(1), {units});
    return initializer(scope, shape) + pad(ones, {{units, 2 * units}});
  };
}

RecurrentOperands declare_direction(const Scope& scope, const Value& x, CellKind cell,
                                    const RecurrentOptions& options) {
  const CellWidths widths = widths_of(cell);
  const std::int64_t columns = widths.gates * options.units;
  return {
      x, scope.variable("weight", {step_width_of(x), columns}, options.weight_initializer),
      scope.variable("recurrent_weight", {options.units, columns}, options.recurrent_initializer),
      scope.variable("bias", {widths.biases * options.units},
                     cell == CellKind::lstm && options.bias_initializer
                         ? with_open_forget_gate(options.bias_initializer)
                         : options.bias_initializer),
      options.lengths};
}

Value joined(const std::vector<Value>& parts, int axis) {
  return parts.size() == 1 ? parts[0] : concat(parts, axis);
}

RecurrentResult stack_layers(const Scope& scope, Value x, CellKind cell,
                             const RecurrentOptions& options) {
  kCount.check("units", options.units);
  check_bounds(options);
  step_width_of(x);
  const std::int64_t directions = options.bidirectional ? 2 : 1;
  const std::int64_t parts = widths_of(cell).state;
  if (!options.initial_state.empty()) {
    require_shape("initial_state", options.initial_state.shape(),
                  {x.shape()[0], options.layers * directions * parts, options.units});
  }
  std::vector<Value> states;
  std::vector<Value> outputs;
  for (std::int64_t level = 0; level < options.layers; ++level) {
    const Scope own = level == 0 ? scope : scope / fmt::format("layer_{}", level);
    if (options.dropout > 0) x = dropout(own / "dropout", x, {options.dropout});
    const bool gives_steps = options.all_steps || level + 1 < options.layers;
    outputs.clear();
    for (std::int64_t direction = 0; direction < directions; ++direction) {
      RecurrentOperands operands =
          declare_direction(direction == 0 ? own : own / "backward", x, cell, options);
      if (const std::int64_t first = std::ssize(states) * parts; !options.initial_state.empty())
        operands.state = slice(options.initial_state, 1, first, first + parts);
      const auto [steps, state] = recurrent(cell, operands, direction == 1);
      states.push_back(state);
      outputs.push_back(gives_steps ? steps : squeeze(slice(state, 1, 0, 1), 1));
    }
    x = joined(outputs, -1);
  }
  return {x, joined(states, 1)};
}

RecurrentResult recurrent_layer(const Scope& scope, std::string_view kind, const Value& x,
                                CellKind cell, const RecurrentOptions& options) {
  RecurrentResult result;
  layer(scope, kind, [&] {
    if (options.activation != (cell == CellKind::relu ? Activation::relu : Activation::tanh)) {
      fail<ArgumentError>("its activation must be tanh{}, not {}",
                          cell == CellKind::tanh ? " or relu" : "",
                          name_of(kActivations, options.activation));
    }
    result = stack_layers(scope, x, cell, options);
    return result.output;
  });
  return result;
}

}  // namespace

RecurrentResult rnn(const Scope& scope, const Value& x, const RecurrentOptions& options) {
  const CellKind cell = options.activation == Activation::relu ? CellKind::relu : CellKind::tanh;
  return recurrent_layer(scope, "rnn", x, cell, options);
}

RecurrentResult lstm(const Scope& scope, const Value& x, const RecurrentOptions& options) {
  return recurrent_layer(scope, "lstm", x, CellKind::lstm, options);
}

RecurrentResult gru(const Scope& scope, const Value& x, const RecurrentOptions& options) {
  return recurrent_layer(scope, "gru", x, CellKind::gru, options);
}

}  // namespace covey::nn
