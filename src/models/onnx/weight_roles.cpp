#include "models/onnx/weight_roles.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.h"
#include "base/wording.h"

namespace covey::onnx {
namespace {

using formats::OnnxFile;
using formats::OnnxNode;

bool is_among(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

const Tensor* find_floats(const OnnxFile& file, const std::string& name) {
  const auto found = file.initializers.find(name);
  const bool is_array = found != file.initializers.end() && found->second.dtype() == DType::f32 &&
                        found->second.shape().rank() > 0;
  return is_array ? &found->second : nullptr;
}

bool holds_only(const Tensor& tensor, float number) {
  return std::ranges::count(tensor.values<float>(), number) == tensor.size();
}

/// Zeros, and one number so low that a softmax leaves its places out.
bool looks_like_a_mask(const Tensor& tensor) {
  constexpr float kLow = -100;
  const auto numbers = tensor.values<float>();
  if (numbers.empty()) return false;
  const float lowest = std::ranges::min(numbers);
  return lowest <= kLow && std::ranges::count(numbers, 0.0F) > 0 &&
         std::ranges::all_of(numbers, [&](float each) { return each == 0 || each == lowest; });
}

bool is_layer(std::string_view op) {
  return op.ends_with("Normalization") || is_among(op, {"Conv", "ConvTranspose", "Gemm", "MatMul",
                                                        "Einsum", "PRelu", "RNN", "GRU", "LSTM"});
}

bool is_comparison(std::string_view op) {
  return is_among(op, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
}

/// The names of what an array was made of, each in single quotes.
std::string sources_of(const OnnxFile& file, const std::string& name) {
  return file.folded_from.contains(name) ? file.folded_from.at(name) : "'" + name + "'";
}

/// Returns the new initializer's name.
std::string add_copy(OnnxFile& file, const std::string& original) {
  std::string name = original;
  for (int number = 2; file.initializers.contains(name); ++number)
    name = fmt::format("{}_{}", original, number);
  file.initializers[name] = file.initializers.at(original);
  file.folded_from[name] = sources_of(file, original);
  return name;
}

/// What PyTorch's newer exporter says of a file's arrays.
class Declarations {
 public:
  /// The signature has lines such as "p_fc_bias: PARAMETER target='fc.bias'".
  explicit Declarations(const OnnxFile& file) : file_(file) {
    for (const std::string& line : split(file.signature, '\n')) {
      const std::vector<std::string> parts = split(line, '\'');
      if (parts.size() > 2 && parts[0].ends_with(" target="))
        is_parameter_[parts[1]] = parts[0].ends_with(" PARAMETER target=");
    }
  }

  /// In place of the role that its use suggests.
  WeightRole role_of(const std::string& name, const Tensor& weight, WeightRole by_use) const {
    // Arrays of ones and zeros stand for all their equals, whatever those were.
    const bool may_be_merged = holds_only(weight, 0) || holds_only(weight, 1);
    if (is_parameter_.empty() || (may_be_merged && by_use != WeightRole::doubtful)) return by_use;
    for (const std::string& source : split(sources_of(file_, name), '\'')) {
      if (is_parameter_.contains(source) && is_parameter_.at(source)) return WeightRole::trained;
    }
    // Otherwise a layer's weight is one that the exporter has rewritten under a new name.
    const bool is_explained = file_.folded_from.contains(name) || is_parameter_.contains(name);
    return !is_explained && by_use == WeightRole::trained ? by_use : WeightRole::fixed;
  }

 private:
  const OnnxFile& file_;
  std::map<std::string, bool> is_parameter_;
};

/// Who makes and who uses each value of a file.
class Uses {
 public:
  explicit Uses(const OnnxFile& file) {
    for (const formats::OnnxValue& input : file.inputs) raw_.insert(input.name);
    from_inputs_ = raw_;
    for (const OnnxNode& node : file.nodes) {
      std::size_t count = 0;
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        uses_.emplace(node.inputs[i], Use{&node, i});
        count += from_inputs_.count(node.inputs[i]);
      }
      const bool stays_raw = count == 1 && raw_.contains(node.inputs[0]) &&
                             is_among(node.op, {"Cast", "Div", "Flatten", "Identity", "Mul",
                                                "Reshape", "Sub", "Transpose"});
      for (const std::string& output : node.outputs) {
        if (output.empty()) continue;
        makers_[output] = &node;
        if (count > 0 && node.op != "Shape") from_inputs_.insert(output);
        if (stays_raw) raw_.insert(output);
      }
    }
  }

  /// The layer whose bias an Add is, or else `node` itself.
  const OnnxNode& layer_of(const OnnxNode& node) const {
    for (const std::string& input : node.inputs) {
      const auto maker = makers_.find(input);
      if (node.op == "Add" && maker != makers_.end() && is_layer(maker->second->op))
        return *maker->second;
    }
    return node;
  }

  /// Follows a weight through the nodes that only rearrange it, to where it meets the data.
  WeightRole role_of(const std::string& name, const Tensor& weight) const {
    std::set<WeightRole> found;
    std::set<std::string> seen = {name};
    for (std::vector<std::string> pending = {name}; !pending.empty();) {
      auto [use, end] = uses_.equal_range(pending.back());
      pending.pop_back();
      for (; use != end; ++use) {
        const OnnxNode& node = *use->second.node;
        if (node.outputs.empty() || node.op == "Shape") continue;
        // Training could flip a comparison that the exporter has left for later.
        if (is_comparison(node.op) && !from_inputs_.contains(node.outputs[0]))
          return WeightRole::fixed;
        if (const auto role = role_in(use->second, name, weight)) {
          found.insert(*role);
        } else if (seen.insert(node.outputs[0]).second) {
          pending.push_back(node.outputs[0]);
        }
      }
    }
    return found.empty() ? WeightRole::doubtful : *found.begin();
  }

 private:
  struct Use {
    const OnnxNode* node;
    std::size_t position;
  };

  bool leads_to_softmax(const OnnxNode& node) const {
    const auto use = uses_.find(node.outputs[0]);
    return use != uses_.end() && use->second.node->op == "Softmax";
  }

  std::optional<WeightRole> role_in(const Use& use, const std::string& name,
                                    const Tensor& weight) const {
    const auto& [node, position] = use;
    const std::string& op = node->op;
    const bool is_state = is_among(op, {"RNN", "GRU", "LSTM"}) && (position == 5 || position == 6);
    if (is_state) return holds_only(weight, 0) ? WeightRole::fixed : WeightRole::doubtful;
    if ((position > 0 && is_among(op, {"Clip", "OneHot", "Pad", "Resize"})) || is_comparison(op))
      return WeightRole::fixed;
    // PyTorch makes up ones and zeros, and numbers them, for a norm that has no weights.
    if (op.ends_with("Normalization") && name.starts_with("val_") &&
        holds_only(weight, position == 1 ? 1 : 0))
      return WeightRole::fixed;
    if (!from_inputs_.contains(node->outputs[0])) return std::nullopt;
    const bool is_list = std::ranges::max(weight.shape()) == weight.size();
    if (is_list && position == 1 && is_among(op, {"Sub", "Div"}) && raw_.contains(node->inputs[0]))
      return WeightRole::fixed;
    const bool masks_nothing =
        !is_list && op == "Add" && holds_only(weight, 0) && leads_to_softmax(*node);
    if (masks_nothing) return WeightRole::fixed;
    // Layers have their weight on the right. On the left it may be a graph's adjacency, say.
    if (op == "MatMul" && position == 0) return WeightRole::doubtful;
    const bool is_bias = is_list && &layer_of(*node) != node;
    return is_layer(op) || is_bias || op == "Gather" ? WeightRole::trained : WeightRole::doubtful;
  }

  std::multimap<std::string, Use> uses_;
  std::map<std::string, const OnnxNode*> makers_;
  std::set<std::string> from_inputs_;
  /// The inputs, and what has only been scaled, shifted or rearranged since.
  std::set<std::string> raw_;
};

}  // namespace

std::map<std::string, WeightRole> find_weight_roles(const OnnxFile& file) {
  const Uses uses(file);
  const Declarations declarations(file);
  std::map<std::string, WeightRole> roles;
  for (const auto& [name, tensor] : file.initializers) {
    const auto is_finite = [](float number) { return std::isfinite(number); };
    if (find_floats(file, name) == nullptr ||
        !std::ranges::all_of(tensor.values<float>(), is_finite))
      continue;
    const bool is_named_so = name.ends_with("weight") || name.ends_with("bias");
    WeightRole role = uses.role_of(name, tensor);
    if (is_named_so && role == WeightRole::doubtful) role = WeightRole::trained;
    if (role != WeightRole::trained && looks_like_a_mask(tensor)) role = WeightRole::fixed;
    roles[name] = declarations.role_of(name, tensor, role);
  }
  return roles;
}

void untie_untrained_weights(OnnxFile& file) {
  const auto is_untrained = [&](const std::string& name) {
    const Tensor* weight = find_floats(file, name);
    return weight != nullptr && (holds_only(*weight, 0) || holds_only(*weight, 1));
  };
  const Uses uses(file);
  // Layers that have a trained weight in common are one layer that is applied twice.
  std::map<std::string, std::map<std::string, std::string>> copies;
  for (OnnxNode& node : file.nodes) {
    const OnnxNode& layer = uses.layer_of(node);
    const bool is_affine = is_layer(layer.op) || node.op == "Mul" || node.op == "Add";
    if (!is_affine || node.op == "BatchNormalization" || node.outputs.empty()) continue;
    std::string owner = node.outputs[0];
    for (const std::string& input : layer.inputs) {
      if (find_floats(file, input) != nullptr && !is_untrained(input)) owner = input;
    }
    for (std::string& input : node.inputs) {
      if (!is_untrained(input)) continue;
      auto& own = copies[input];
      if (!own.contains(owner)) own.emplace(owner, own.empty() ? input : add_copy(file, input));
      input = own.at(owner);
    }
  }
}

}  // namespace covey::onnx
