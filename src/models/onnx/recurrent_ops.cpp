// ONNX's RNN, GRU and LSTM. Covey's kernel takes the cells that PyTorch and Keras write; others are
// spelt out step by step.

#include <array>

#include "base/wording.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/recurrent.h"
#include "graph/ops/rules.h"
#include "models/onnx/fixed_batch.h"

namespace covey::onnx {
namespace {

using Texts = std::vector<std::string>;

CellKind cell_in_file(const Site& site, std::int64_t direction, std::int64_t directions) {
  const std::string& op = site.node().op;
  if (site.find<float>("clip") != nullptr) refuse("clip");
  if (site.integer("input_forget", 0) != 0) refuse("input_forget");
  const Texts usual = op == "LSTM"  ? Texts{"Sigmoid", "Tanh", "Tanh"}
                      : op == "GRU" ? Texts{"Sigmoid", "Tanh"}
                                    : Texts{"Tanh"};
  Texts own = usual;
  if (const auto* all = site.find<Texts>("activations")) {
    const std::int64_t count = std::ssize(usual);
    if (std::ssize(*all) < count * directions) fail<DataError>("it has too few activations");
    own.assign(all->begin() + direction * count, all->begin() + (direction + 1) * count);
  }
  if (own == Texts{"Relu"}) return CellKind::relu;
  if (own != usual) refuse("a cell with the activations " + join(own));
  return op == "LSTM" ? CellKind::lstm : op == "GRU" ? CellKind::gru : CellKind::tanh;
}

/// `x` with the gates along its first axis in Covey's order.
Value with_covey_gates(const Value& x, CellKind cell) {
  const std::vector<Value> gates = split(x, widths_of(cell).gates);
  if (cell == CellKind::lstm) return concat({gates[0], gates[2], gates[3], gates[1]}, 0);
  return cell == CellKind::gru ? concat({gates[1], gates[0], gates[2]}, 0) : x;
}

/// The file has one bias for each product, and Covey adds them where it can.
Value bias_of(const Site& site, CellKind cell, const Size& direction, std::int64_t units) {
  if (!site.has(3))
    return broadcast_to(site.build().scope.graph().constant(0), {widths_of(cell).biases * units});
  const std::vector<Value> both = split(index(site.plain(3), {direction}), 2);
  const Value own = with_covey_gates(both[0], cell);
  const Value recurrent = with_covey_gates(both[1], cell);
  if (cell != CellKind::gru) return own + recurrent;
  const Value gates = slice(own + recurrent, 0, 0, 2 * units);
  return concat({gates, slice(own, 0, 2 * units), slice(recurrent, 0, 2 * units)}, 0);
}

/// An input that has an entry for each sample along `axis`.
Value for_each_sample(const Site& site, std::size_t input, int axis) {
  const bool is_filled_in =
      site.build().opened && !site.shape(0).is_known() && site.shape(input).is_known();
  return is_filled_in ? reopened(site, input, axis, 0).plain() : site.plain(input);
}

RecurrentOperands operands_of(const Site& site, CellKind cell, const Size& direction) {
  const int batch_axis = site.integer("layout", 0) != 0 ? 0 : 1;
  const auto weight = [&](std::size_t input) {
    return transpose(with_covey_gates(index(site.plain(input), {direction}), cell));
  };
  site.along(site.laid(0), 1 - batch_axis);
  RecurrentOperands operands{
      site.laid(0).in_order({batch_axis, 1 - batch_axis, 2}), weight(1), weight(2), {}};
  const std::int64_t units = operands.recurrent_weight.shape()[0];
  operands.bias = bias_of(site, cell, direction, units);
  if (site.has(4)) operands.lengths = for_each_sample(site, 4, 0);
  if (!site.has(5) && !site.has(6)) return operands;
  std::vector<Value> parts;
  for (std::size_t input = 5; std::ssize(parts) < widths_of(cell).state; ++input) {
    parts.push_back(
        site.has(input)
            ? index(move_axis(for_each_sample(site, input, batch_axis), batch_axis, 1), {direction})
            : shape_carrier(operands.x.graph(), {Size(operands.x, 0), units}));
  }
  operands.state = stack(parts, 1);
  return operands;
}

/// The next state of a GRU that resets before its product, or of an LSTM with `peepholes`. `sums`
/// is the step's input times the weight.
std::vector<Value> next_state(const RecurrentOperands& operands, const Value& sums,
                              const std::vector<Value>& state, const Value& peepholes) {
  if (peepholes.empty()) {
    const std::vector<Value> x = split(sums, 3, 1);
    const std::vector<Value> weights = split(operands.recurrent_weight, 3, 1);
    const std::vector<Value> biases = split(operands.bias, 4);
    const Value reset = sigmoid(x[0] + matmul(state[0], weights[0]) + biases[0]);
    const Value update = sigmoid(x[1] + matmul(state[0], weights[1]) + biases[1]);
    const Value candidate =
        tanh(x[2] + matmul(reset * state[0], weights[2]) + biases[2] + biases[3]);
    return {candidate + update * (state[0] - candidate)};
  }
  const std::vector<Value> gates =
      split(sums + matmul(state[0], operands.recurrent_weight) + operands.bias, 4, 1);
  // For the input, the output and the forget gate.
  const std::vector<Value> peeps = split(peepholes, 3);
  const Value kept = sigmoid(gates[1] + peeps[2] * state[1]) * state[1];
  const Value cell = kept + sigmoid(gates[0] + peeps[0] * state[1]) * tanh(gates[2]);
  return {sigmoid(gates[3] + peeps[1] * cell) * tanh(cell), cell};
}

RecurrentOutputs spelt_out(CellKind cell, const RecurrentOperands& operands, bool reverse,
                           const Value& peepholes) {
  constexpr std::int64_t kMostSteps = 4096;
  const std::int64_t time = operands.x.shape()[1];
  if (time < 1 || time > kMostSteps)
    refuse("an open or very long sequence, with peepholes or without linear_before_reset,");
  std::vector<Value> state;
  for (std::int64_t part = 0; part < widths_of(cell).state; ++part) {
    state.push_back(operands.state.empty()
                        ? shape_carrier(operands.x.graph(),
                                        {Size(operands.x, 0), operands.recurrent_weight.shape()[0]})
                        : index(operands.state, {Slice(), Size(part)}));
  }
  const Value sums = matmul(operands.x, operands.weight);
  std::vector<Value> steps(time);
  for (std::int64_t done = 0; done < time; ++done) {
    const std::int64_t step = reverse ? time - 1 - done : done;
    const std::vector<Value> next =
        next_state(operands, index(sums, {Slice(), Size(step)}), state, peepholes);
    const Value is_real = operands.lengths.empty() ? sums.graph().constant(1, DType::boolean)
                                                   : expand_dims(operands.lengths > Size(step), 1);
    for (std::size_t part = 0; part < state.size(); ++part)
      state[part] = select(is_real, next[part], state[part]);
    steps[step] = select(is_real, next[0], 0);
  }
  return {stack(steps, 1), stack(state, 1)};
}

Outputs recurrence(const Site& site) {
  const std::string way = site.get<std::string>("direction", "forward");
  if (way != "forward" && way != "reverse" && way != "bidirectional")
    refuse("the direction " + way);
  const std::int64_t directions = way == "bidirectional" ? 2 : 1;
  std::vector<Value> steps;
  std::vector<Value> states;
  for (std::int64_t direction = 0; direction < directions; ++direction) {
    const CellKind cell = cell_in_file(site, direction, directions);
    const RecurrentOperands operands = operands_of(site, cell, direction);
    const bool reverse = way == "reverse" || direction == 1;
    const Value peepholes =
        cell == CellKind::lstm && site.has(7) ? index(site.plain(7), {Size(direction)}) : Value();
    const bool has_kernel =
        cell == CellKind::gru ? site.integer("linear_before_reset", 0) != 0 : peepholes.empty();
    const RecurrentOutputs own = has_kernel ? recurrent(cell, operands, reverse)
                                            : spelt_out(cell, operands, reverse, peepholes);
    steps.push_back(own.steps);
    states.push_back(own.state);
  }
  // The batch stays first in the graph, wherever the file has it.
  const bool is_batch_first = site.integer("layout", 0) != 0;
  Outputs outputs = {{stack(steps, 2), is_batch_first ? Axes{0, 1, 2, 3} : Axes{1, 2, 0, 3}}};
  const Value last = stack(states, 2);
  for (std::int64_t part = 0; part < last.shape()[1]; ++part)
    outputs.emplace_back(index(last, {Slice(), Size(part)}),
                         is_batch_first ? Axes{0, 1, 2} : Axes{1, 0, 2});
  return outputs;
}

constexpr auto kRecurrentOps =
    std::to_array<OpImport>({{"GRU", recurrence}, {"LSTM", recurrence}, {"RNN", recurrence}});

}  // namespace

std::span<const OpImport> recurrent_ops() { return kRecurrentOps; }

}  // namespace covey::onnx
