#include "graph/ops/recurrent.h"
#include "models/onnx/node_writer.h"

namespace covey::onnx {
namespace {

/// What ONNX calls a cell, and which of its parts go where in ONNX's weights and in its two biases.
struct OnnxCell {
  std::string op;
  Integers gates;
  /// The part after the last stands for zeros.
  Integers biases;
  NodeAttributes attributes = {};
};

OnnxCell onnx_cell(CellKind cell) {
  if (cell == CellKind::lstm) return {"LSTM", {0, 3, 1, 2}, {0, 3, 1, 2, 4, 4, 4, 4}};
  if (cell == CellKind::gru)
    return {"GRU", {1, 0, 2}, {1, 0, 2, 4, 4, 3}, {{"linear_before_reset", 1}}};
  return {"RNN", {0}, {0, 1}, {{"activations", Strings{cell == CellKind::relu ? "Relu" : "Tanh"}}}};
}

}  // namespace

Strings write_recurrent(NodeWriter& writer, const Node& node, const Strings& inputs) {
  auto [op, gates, biases, attributes] = onnx_cell(cell_of(node.attributes));
  const std::int64_t units = node.outputs[1].shape[2];
  const std::int64_t parts = node.outputs[1].shape[1];
  const bool has_lengths = !inputs[4].empty();
  const bool has_state = !inputs[5].empty();
  attributes["hidden_size"] = units;
  attributes["direction"] = std::string(node.attributes.flag("reverse") ? "reverse" : "forward");

  // ONNX Runtime folds these moves of the weights when it loads the file.
  const auto reordered = [&](const std::string& rows, const Integers& order) {
    Integers indices;
    for (const std::int64_t part : order) {
      for (std::int64_t unit = 0; unit < units; ++unit) indices.push_back(part * units + unit);
    }
    return writer.emit("Unsqueeze",
                       {writer.emit("Gather", {rows, writer.list(indices)}), writer.list({0})});
  };
  Strings operands = {writer.transposed(inputs[0], {1, 0, 2}),
                      reordered(writer.transposed(inputs[1], {1, 0}), gates),
                      reordered(writer.transposed(inputs[2], {1, 0}), gates),
                      reordered(writer.emit("Pad", {inputs[3], writer.list({0, units})}), biases)};
  if (has_lengths || has_state) operands.push_back(inputs[4]);
  for (std::int64_t part = 0; has_state && part < parts; ++part) {
    operands.push_back(
        writer.emit("Gather", {writer.transposed(inputs[5], {1, 0, 2}), writer.list({part})}));
  }
  const Strings outputs = writer.emit_several(op, operands, attributes, 1 + parts);

  const std::string steps = writer.emit("Squeeze", {outputs[0], writer.list({1})});
  std::string state = writer.transposed(
      writer.emit("Concat", {outputs.begin() + 1, outputs.end()}, {{"axis", 0}}), {1, 0, 2});
  if (has_lengths) {
    // ONNX does not say what a row of length 0 gives.
    const std::string moved =
        writer.cast_to(writer.emit("Unsqueeze", {inputs[4], writer.list({1, 2})}), DType::boolean);
    state = writer.emit(
        "Where", {moved, state, has_state ? inputs[5] : writer.constant(Tensor::scalar(0.0F))});
  }
  return {writer.transposed(steps, {1, 0, 2}), state};
}

}  // namespace covey::onnx
