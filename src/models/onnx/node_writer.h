#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/fail.h"
#include "formats/onnx.h"
#include "graph/graph_state.h"

namespace covey::onnx {

using Integers = std::vector<std::int64_t>;
using Strings = std::vector<std::string>;
using NodeAttributes = decltype(formats::OnnxNode::attributes);

/// Adds nodes to an ONNX file. Each function returns the name of what it has added.
class NodeWriter {
 public:
  Strings emit_several(const std::string& op, Strings inputs, NodeAttributes attributes,
                       std::size_t count) {
    Strings outputs(count);
    for (std::string& name : outputs) name = unique(label_.empty() ? op : label_ + "/" + op);
    file_.nodes.push_back({op, std::move(inputs), outputs, std::move(attributes), outputs[0]});
    return outputs;
  }

  std::string emit(const std::string& op, Strings inputs, NodeAttributes attributes = {}) {
    return emit_several(op, std::move(inputs), std::move(attributes), 1)[0];
  }

  /// As a node, so that it is not taken for a weight.
  std::string constant(const Tensor& tensor) { return emit("Constant", {}, {{"value", tensor}}); }
  std::string list(const Integers& numbers) { return constant({{std::ssize(numbers)}, numbers}); }

  std::string transposed(const std::string& value, const Integers& axes) {
    return emit("Transpose", {value}, {{"perm", axes}});
  }

  std::string cast_to(const std::string& value, DType dtype) {
    return emit("Cast", {value}, {{"to", formats::onnx_type_of(dtype)}});
  }

  /// 0, 1, 2 and so on as `i32`, for the time axis of `value`.
  std::string positions(const std::string& value) {
    const auto number = [&](std::int64_t given) { return constant(Tensor::scalar(given)); };
    const std::string time = emit("Gather", {emit("Shape", {value}), number(1)});
    return cast_to(emit("Range", {number(0), time, number(1)}), DType::i32);
  }

 protected:
  std::string unique(const std::string& wanted) {
    const std::string stem = wanted.empty() ? "value" : wanted;
    std::string name = stem;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++counts_[stem]);
    return name;
  }

  std::string initializer(const std::string& wanted, const Tensor& tensor) {
    return file_.initializers.emplace(unique(wanted), tensor).first->first;
  }

  formats::OnnxFile file_{.opset = 18};
  /// What the names of new nodes start with.
  std::string label_;

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> counts_;
};

/// A `recurrent` node as ONNX's RNN, LSTM or GRU. Inputs that are absent have no name. Returns its
/// steps and its last state.
Strings write_recurrent(NodeWriter& writer, const Node& node, const Strings& inputs);

}  // namespace covey::onnx
