#include "runtime/signature.h"

#include <algorithm>

#include "base/axis.h"
#include "base/fail.h"

namespace covey {

void Signature::add_output(const GraphState& graph, const Value& output) {
  outputs.push_back(graph.edge(output));
}

void Signature::add_update(const GraphState& graph, const Update& update) {
  for (const auto& [variable, value] : update.assignments) {
    const Node* node = &graph.node_of(variable);
    if (std::ranges::find(assignments, node, &Assignment::variable) != assignments.end()) {
      fail<ArgumentError>("{} is given two new values in one run; run the updates in turn",
                          node->label);
    }
    if (value.dtype() != variable.dtype()) {
      fail<ShapeError>("{} holds {}, but its new value is {}", node->label, variable.dtype(),
                       value.dtype());
    }
    assignments.push_back({node, graph.edge(value)});
  }
}

void Signature::add_input(const GraphState& graph, const Value& input, const Shape& shape) {
  const Node* node = graph.edge(input).node;
  if (node->op != Op::input) {
    fail<ArgumentError>("only a graph's inputs can be fed, not a {}", definition_of(node->op).name);
  }
  if (std::ranges::find(inputs, node, &Input::node) != inputs.end()) {
    fail<ArgumentError>("input \"{}\" is fed twice", node->label);
  }
  if (!compatible(shape, input.shape())) {
    fail<ShapeError>("input \"{}\" has shape {}, but was fed {}", node->label, input.shape(),
                     shape);
  }
  inputs.push_back({node, shape});
}

void Signature::add_request(const GraphState& graph, const RunRequest& request) {
  for (const Value& output : request.outputs) add_output(graph, output);
  for (const Push& push : request.pushes) {
    for (const auto& [name, value] : push.values) add_output(graph, value);
  }
  for (const Update& update : request.updates) add_update(graph, update);
}

std::vector<Tensor> Signature::feed(const GraphState& graph, const std::vector<FedInput>& fed) {
  std::vector<Tensor> converted;
  for (const FedInput& each : fed) {
    add_input(graph, each.input, each.tensor.shape());
    Input& input = inputs.back();
    converted.push_back(
        at_place(input.node->label, [&] { return each.tensor.to(each.input.dtype()); }));
    if (input.node->outputs[0] == TensorType{DType::boolean, {}})
      input.flag = converted.back().item() != 0;
  }
  return converted;
}

const Signature::Input* Signature::find_fed(const Node& node) const {
  const auto fed = std::ranges::find(inputs, &node, &Input::node);
  return fed == inputs.end() ? nullptr : &*fed;
}

const Signature::Input& Signature::require_fed(const Node& input) const {
  const Input* fed = find_fed(input);
  if (fed == nullptr)
    fail<ArgumentError>("input \"{}\" is needed for this run, but was not fed", input.label);
  return *fed;
}

std::vector<std::int64_t> Signature::key() const {
  std::vector<std::int64_t> key = {std::ssize(outputs), std::ssize(assignments), first_row};
  for (const Edge output : outputs) key.insert(key.end(), {output.node->id, output.output});
  for (const auto& [variable, value] : assignments)
    key.insert(key.end(), {variable->id, value.node->id, value.output});
  for (const auto& [node, shape, flag, output] : inputs) {
    key.insert(key.end(), {node->id, flag ? 1 : 0, output});
    key.insert(key.end(), shape.begin(), shape.end());
  }
  return key;
}

}  // namespace covey
