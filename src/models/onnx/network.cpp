#include "models/onnx/network.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/checksum.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/wording.h"
#include "models/onnx/site.h"

namespace covey::detail {
namespace {

using formats::OnnxNode;

constexpr std::int64_t kOldestOpset = 11;

/// "layer1.0.conv.weight" as "layer1/0/conv/weight".
std::string as_path(std::string name) {
  std::ranges::replace(name, '.', '/');
  std::vector<std::string> parts = split(name, '/');
  std::erase(parts, "");
  return parts.empty() ? "unnamed" : join(parts, "/");
}

/// Some exporters leave even the channels of images open. The first convolution knows them.
void fill_in_channels(formats::OnnxFile& file, formats::OnnxValue& input) {
  if (!input.shape || input.shape->rank() < 3 || (*input.shape)[1] != kAny) return;
  constexpr std::array<std::string_view, 6> kKeepingAxes = {"Add",      "Cast", "Div",
                                                            "Identity", "Mul",  "Sub"};
  std::set<std::string> images = {input.name};
  for (const OnnxNode& node : file.nodes) {
    if (node.inputs.empty() || !images.contains(node.inputs[0])) continue;
    if (std::ranges::count(kKeepingAxes, node.op) > 0)
      images.insert(node.outputs.begin(), node.outputs.end());
    if (node.op != "Conv" || node.inputs.size() < 2 || !file.initializers.contains(node.inputs[1]))
      continue;
    const Shape& weight = file.initializers.at(node.inputs[1]).shape();
    const auto given = node.attributes.find("group");
    const auto* groups =
        given == node.attributes.end() ? nullptr : std::get_if<std::int64_t>(&given->second);
    const std::int64_t count = groups != nullptr ? *groups : 1;
    if (weight.rank() == input.shape->rank() && count > 0 && count <= weight[0])
      input.shape = input.shape->with(1, weight[1] * count);
  }
}

/// scikit-learn's classifiers give a label first, which cannot be trained, and may be a text.
void put_probabilities_first(formats::OnnxFile& file) {
  const auto is_label = [](const formats::OnnxValue& output) {
    return output.name.ends_with("label");
  };
  if (file.outputs.size() != 2 || !is_label(file.outputs[0]) ||
      file.outputs[1].name.find("probabilit") == std::string::npos) {
    return;
  }
  std::swap(file.outputs[0], file.outputs[1]);
  if (!file.outputs[1].dtype) file.outputs.pop_back();
}

}  // namespace

OnnxNetwork::OnnxNetwork(const std::filesystem::path& path, data::Edition edition)
    : name_(path.string()) {
  const std::string bytes = read_file(path);
  checksum_ = crc32c(bytes);
  file_ = at_place(name_, [&] { return formats::decode_onnx(bytes, path.parent_path()); });
  if (file_.opset < kOldestOpset) {
    fail<DataError>(
        "{}: its opset is {}, and Covey reads {} and later; export it anew, or use "
        "onnx.version_converter",
        name_, file_.opset, kOldestOpset);
  }
  NamedTensors& initializers = file_.initializers;
  for (auto& [name, tensor] : initializers) {
    if (tensor.dtype() == DType::f64) tensor = tensor.to(DType::f32);
  }
  // PyTorch stores weights that happen to be equal once, and gives them their names so.
  std::erase_if(file_.nodes, [&](const OnnxNode& node) {
    return node.op == "Identity" && node.inputs.size() == 1 && node.outputs.size() == 1 &&
           initializers.contains(node.inputs[0]) &&
           initializers.emplace(node.outputs[0], initializers.at(node.inputs[0])).second;
  });
  std::erase_if(file_.inputs, [&](const auto& input) { return initializers.contains(input.name); });
  for (formats::OnnxValue& input : file_.inputs) fill_in_channels(file_, input);
  put_probabilities_first(file_);
  if (edition != data::Edition::first) onnx::untie_untrained_weights(file_);
  roles_ = onnx::find_weight_roles(file_);
  for (auto& [name, role] : roles_) {
    if (edition == data::Edition::first) role = onnx::WeightRole::trained;
  }
  choose_paths();
}

void OnnxNetwork::choose_paths() {
  std::set<std::string> taken;
  const auto choose = [&](const std::string& value, const std::string& wanted) {
    std::string path = wanted;
    for (int number = 2; !taken.insert(path).second; ++number)
      path = fmt::format("{}_{}", wanted, number);
    paths_[value] = path;
  };
  for (const auto& [name, tensor] : file_.initializers) choose(name, as_path(name));
  for (const OnnxNode& node : file_.nodes) {
    if (node.op != "BatchNormalization" || node.inputs.size() < 2 || node.outputs.empty()) continue;
    const std::string scale = as_path(node.inputs[1]);
    choose(node.outputs[0], scale.substr(0, scale.rfind('/')));
  }
}

std::string OnnxNetwork::value_named(const std::string& name) const {
  std::vector<std::string> values;
  for (const OnnxNode& node : file_.nodes)
    std::ranges::copy(node.outputs, std::back_inserter(values));
  if (std::ranges::count(values, name) > 0) return name;
  const auto node = std::ranges::find(file_.nodes, name, &OnnxNode::name);
  if (node == file_.nodes.end() || node->outputs.empty())
    fail_to_match("value", name_, name, values);
  return node->outputs[0];
}

std::vector<const OnnxNode*> OnnxNetwork::nodes_for(const std::vector<std::string>& outputs,
                                                    const IsThere& is_there) const {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  std::vector<const OnnxNode*> nodes;
  std::map<std::string, std::string> unsupported;
  for (const OnnxNode& node : file_.nodes | std::views::reverse) {
    const auto is_needed = [&](const std::string& name) {
      return !name.empty() && needed.contains(name) && !(is_there && is_there(name));
    };
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    nodes.push_back(&node);
    if (onnx::find_op(node.op) == nullptr) unsupported[node.op] = onnx::describe_node(node);
  }
  if (!unsupported.empty()) {
    std::vector<std::string> firsts;
    for (const auto& [op, first] : unsupported) firsts.push_back(first);
    fail<DataError>("{}: these ops are not supported: {}; end_with can cut the network before {}",
                    name_, join(keys_of(unsupported)), join(firsts));
  }
  std::ranges::reverse(nodes);
  return nodes;
}

std::vector<formats::OnnxValue> OnnxNetwork::inputs_for(const std::vector<std::string>& outputs,
                                                        const IsThere& is_there) const {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  for (const OnnxNode* node : nodes_for(outputs, is_there))
    needed.insert(node->inputs.begin(), node->inputs.end());
  std::vector<formats::OnnxValue> inputs = file_.inputs;
  std::erase_if(inputs, [&](const auto& input) { return !needed.contains(input.name); });
  return inputs;
}

std::vector<std::string> OnnxNetwork::paths_with(onnx::WeightRole role) const {
  std::vector<std::string> paths;
  for (const auto& [name, own] : roles_) {
    if (own == role) paths.push_back(path_of(name));
  }
  return paths;
}

formats::OnnxType OnnxNetwork::stored_type(const std::string& value) const {
  const auto found = file_.stored_types.find(value);
  return found == file_.stored_types.end() ? formats::OnnxType::i64 : found->second;
}

Tensor OnnxNetwork::weight_in_order(const std::string& weight, const Axes& order) const {
  const Tensor& stored = file_.initializers.at(weight);
  if (std::ranges::is_sorted(order)) return stored;
  const std::scoped_lock lock(mutex_);
  if (!reordered_.contains({weight, order})) {
    Axes axes(order.size());
    for (int i = 0; i < std::ssize(order); ++i) axes[order[i]] = i;
    reordered_.insert({{weight, order}, evaluator_.transposed(stored, axes)});
  }
  return reordered_.at({weight, order});
}

}  // namespace covey::detail
