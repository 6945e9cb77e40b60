#include "models/onnx/mixing.h"

#include <algorithm>

#include "base/fail.h"

namespace covey::onnx {
namespace {

void add_inputs(const formats::OnnxFile& member, formats::OnnxFile& mix) {
  for (const formats::OnnxValue& input : member.inputs) {
    const auto known = std::ranges::find(mix.inputs, input.name, &formats::OnnxValue::name);
    if (known == mix.inputs.end()) {
      mix.inputs.push_back(input);
    } else if (known->dtype != input.dtype || known->shape != input.shape) {
      fail<ArgumentError>(
          "the models take \"{}\" in different shapes or types, so one ONNX file cannot hold them",
          input.name);
    }
  }
}

}  // namespace

formats::OnnxFile mix_files(std::vector<formats::OnnxFile> files,
                            const std::vector<double>& shares) {
  if (files.size() == 1) return std::move(files[0]);
  formats::OnnxFile mix{
      .opset = files[0].opset, .outputs = files[0].outputs, .metadata = files[0].metadata};
  std::map<std::string, std::string> sums;
  for (std::size_t index = 0; index < files.size(); ++index) {
    formats::OnnxFile& member = files[index];
    if (member.metadata != mix.metadata)
      fail<ArgumentError>(
          "the models resize or cut their pictures differently, so one ONNX file cannot hold them");
    add_inputs(member, mix);
    const auto own = [&](const std::string& name) {
      const bool is_input = std::ranges::count(member.inputs, name, &formats::OnnxValue::name) > 0;
      return name.empty() || is_input ? name : fmt::format("{}/{}", index, name);
    };
    for (const auto& [name, tensor] : member.initializers) mix.initializers[own(name)] = tensor;
    for (formats::OnnxNode& node : member.nodes) {
      std::ranges::transform(node.inputs, node.inputs.begin(), own);
      std::ranges::transform(node.outputs, node.outputs.begin(), own);
      node.name = own(node.name);
      mix.nodes.push_back(std::move(node));
    }
    const std::string share = fmt::format("mix/{}/share", index);
    mix.nodes.push_back(
        {"Constant", {}, {share}, {{"value", Tensor::scalar(static_cast<float>(shares[index]))}}});
    for (const formats::OnnxValue& output : mix.outputs) {
      const std::string part = fmt::format("mix/{}/part/{}", index, output.name);
      mix.nodes.push_back({"Mul", {own(output.name), share}, {part}});
      const std::string sum =
          index + 1 < files.size() ? fmt::format("mix/{}/sum/{}", index, output.name) : output.name;
      if (index > 0) mix.nodes.push_back({"Add", {sums[output.name], part}, {sum}});
      sums[output.name] = index > 0 ? sum : part;
    }
  }
  return mix;
}

}  // namespace covey::onnx
