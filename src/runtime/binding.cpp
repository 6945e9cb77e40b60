#include "runtime/binding.h"

#include <algorithm>
#include <map>

#include "base/axis.h"
#include "base/fail.h"
#include "compiler/precision.h"
#include "graph/ops/attention.h"
#include "graph/ops/rules.h"
#include "graph/size_code.h"

namespace covey {
namespace {

struct Need {
  const Node* node = nullptr;
  /// Otherwise only its shapes are needed.
  bool computed = false;
};

/// What stands in for a node: for a branch whose flag is fed, the side that it takes.
std::optional<Edge> side_taken(const Signature& signature, const Node& node) {
  if (const auto found = signature.stand_ins.find(&node); found != signature.stand_ins.end())
    return found->second;
  if (node.op != Op::branch) return std::nullopt;
  const Signature::Input* fed = signature.find_fed(*node.inputs[0].node);
  return fed == nullptr ? std::nullopt : std::optional(node.inputs[fed->flag ? 1 : 2]);
}

/// What the run needs of each node, by id. A shape that is known anyway needs nothing.
std::map<int, Need> find_needs(const Signature& signature) {
  std::map<int, Need> needs;
  const auto need = [&](Edge edge, bool computed) {
    if (!computed && edge.type().shape.is_known()) return;
    Need& entry = needs[edge.node->id];
    entry = {edge.node, entry.computed || computed};
  };
  for (const Edge output : signature.outputs) need(output, true);
  for (const auto& [variable, value] : signature.assignments) {
    need({variable}, true);
    need(value, true);
  }
  // What is added on the way has a lower id, and so is still to come.
  for (auto next = needs.end(); next != needs.begin();) {
    const auto [node, computed] = (--next)->second;
    if (signature.find_fed(*node) != nullptr) continue;
    if (const std::optional<Edge> side = side_taken(signature, *node)) {
      need(*side, computed);
      continue;
    }
    const int data_inputs = definition_of(node->op).data_input_count;
    for (int i = 0; i < std::ssize(node->inputs); ++i)
      need(node->inputs[i], computed && i < data_inputs);
    if (signature.uninitialized.contains(node)) need(node->initial, computed);
  }
  return needs;
}

class Binder {
 public:
  Binder(const Signature& signature, const Backend& backend)
      : signature_(signature), backend_(backend) {
    for (const auto& [id, need] : find_needs(signature)) add(*need.node, need.computed);
    Program& program = binding_.program;
    for (const Edge output : signature.outputs) program.results.push_back(values_.at(output));
    for (const auto& [variable, value] : signature.assignments) {
      at_place(variable->label, [&] {
        require_shape("its new value", type_of(value).shape, variable->outputs[0].shape);
      });
      program.assignments.push_back({values_.at({variable}), values_.at(value)});
    }
  }

  Binding take() { return std::move(binding_); }

 private:
  TensorType type_of(Edge edge) const {
    const auto found = values_.find(edge);
    return found == values_.end() ? edge.type() : binding_.program.values[found->second];
  }

  void add(const Node& node, bool computed) {
    if (signature_.uninitialized.contains(&node)) {
      values_[{&node}] = values_.at(node.initial);
    } else if (node.op == Op::input || signature_.find_fed(node) != nullptr) {
      signature_.require_fed(node);
      for (const Signature::Input& fed : signature_.inputs) {
        if (fed.node == &node)
          add_argument(node, {node.outputs[fed.output].dtype, fed.shape}, {&node, {}, fed.output});
      }
    } else if (const std::optional<Edge> side = side_taken(signature_, node)) {
      values_[{&node}] = computed ? values_.at(*side) : binding_.program.add_value(type_of(*side));
    } else if (node.op == Op::branch && computed) {
      fail<ArgumentError>("a training flag must be fed");
    } else if (node.op == Op::variable) {
      add_argument(node, node.outputs[0], {&node, {}});
    } else if (node.op == Op::constant) {
      add_argument(node, node.outputs[0], {nullptr, node.constant});
    } else if (node.op == Op::element_count) {
      add_argument(node, node.outputs[0], {nullptr, count_elements(node)});
    } else if (node.op == Op::size) {
      add_argument(node, node.outputs[0], {nullptr, compute_size(node)});
    } else if (computed && definition_of(node.op).decomposition != nullptr &&
               !backend_.has_kernel(node.op)) {
      add_decomposition(node);
    } else {
      add_instruction(node, computed);
    }
  }

  Tensor count_elements(const Node& node) const {
    const std::int64_t count = counted_elements(type_of(node.inputs[0]).shape, node.attributes);
    return Tensor::scalar(static_cast<float>(count));
  }

  TensorTypes input_types(const Node& node) const {
    TensorTypes inputs;
    for (const Edge input : node.inputs) inputs.push_back(type_of(input));
    return inputs;
  }

  Tensor compute_size(const Node& node) const {
    return at_place(node.label, [&] {
      const auto sizes = evaluate_sizes(node.attributes.list("sizes"), input_types(node));
      return Tensor::scalar(sizes.front().value()).to(DType::i32);
    });
  }

  void add_argument(const Node& node, const TensorType& type, Binding::Argument argument) {
    binding_.program.arguments.push_back(values_[{&node, argument.output}] =
                                             binding_.program.add_value(type));
    binding_.program.argument_names.push_back(
        argument.node == nullptr
            ? ""
            : fmt::format("{} \"{}\"", definition_of(node.op).name, node.label));
    binding_.arguments.push_back(std::move(argument));
  }

  /// A shard leaves out the draws of the rows before its own.
  Attributes attributes_of(const Node& node) const {
    Attributes attributes = node.attributes;
    if (signature_.first_row == 0 || !draws(node.op, attributes) ||
        node.inputs[0].type().shape.is_known())
      return attributes;
    const Shape shape = type_of(node.inputs[0]).shape;
    const std::int64_t count = node.op == Op::random_uniform
                                   ? shape.size()
                                   : shape[0] * attributes.integer("heads") * shape[1] *
                                         type_of(node.inputs[kKeys]).shape[1];
    attributes.set(kSkippedDraws, {count / signature_.rows * signature_.first_row});
    return attributes;
  }

  void add_decomposition(const Node& fused) {
    at_place(fused.label, [&] { infer_types(fused, input_types(fused)); });
    GraphState& graph = decompositions_.emplace_back().state();
    const NodeLabel label(graph, fused.label);
    std::vector<Value> inputs;
    for (const Edge input : fused.inputs)
      values_[edge_of(inputs.emplace_back(graph.add_input("", type_of(input))))] =
          values_.at(input);
    std::vector<Edge> outputs;
    for (const Value& output : definition_of(fused.op).decomposition(inputs, attributes_of(fused)))
      outputs.push_back(edge_of(output));
    for (const Node* part : ancestors(outputs)) {
      if (part->op != Op::input) add(*part, true);
    }
    for (int output = 0; output < std::ssize(outputs); ++output)
      values_[{&fused, output}] = values_.at(outputs[output]);
  }

  void add_instruction(const Node& node, bool computed) {
    const TensorTypes inputs = input_types(node);
    const TensorTypes outputs = at_place(node.label, [&] { return infer_types(node, inputs); });
    Instruction instruction{node.op, {}, {}, attributes_of(node), node.label};
    for (int output = 0; output < std::ssize(outputs); ++output) {
      instruction.outputs.push_back(values_[{&node, output}] =
                                        binding_.program.add_value(outputs[output]));
    }
    if (!computed) return;
    const auto data_inputs =
        std::min<std::size_t>(definition_of(node.op).data_input_count, inputs.size());
    for (const Edge input : std::span(node.inputs).first(data_inputs))
      instruction.inputs.push_back(values_.at(input));
    if (node.custom) {
      instruction.custom_name = node.custom->name();
      instruction.attributes.set("function", {std::ssize(binding_.custom_ops)});
      binding_.custom_ops.push_back(*node.custom);
    }
    binding_.draws = binding_.draws || draws(node.op, node.attributes);
    binding_.program.instructions.push_back(std::move(instruction));
  }

  const Signature& signature_;
  const Backend& backend_;
  std::vector<Graph> decompositions_;
  Binding binding_;
  std::map<Edge, ValueId> values_;
};

}  // namespace

Binding bind_shapes(const Signature& signature, const Backend& backend, Precision precision) {
  Binding binding = Binder(signature, backend).take();
  for (Instruction& instruction : binding.program.instructions)
    mark_precision(instruction.op, precision, instruction.attributes);
  return binding;
}

std::vector<const Node*> needed_leaves(const Signature& signature, Op leaf) {
  std::vector<const Node*> leaves;
  for (const auto& [id, need] : find_needs(signature)) {
    if (need.node->op == leaf) leaves.push_back(need.node);
  }
  return leaves;
}

}  // namespace covey
