#include <protozero/pbf_writer.hpp>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/wording.h"
#include "covey/version.h"
#include "formats/onnx.h"
#include "formats/onnx_fields.h"

namespace covey::formats {
namespace {

namespace fields = onnx_fields;
using Writer = protozero::pbf_writer;

/// The first that allows opset 18.
constexpr int kIrVersion = 8;

// Messages within others are made as strings, since protozero would leave an empty one out.

std::string encode_tensor(const std::string& name, const Tensor& tensor) {
  std::string bytes;
  Writer writer(bytes);
  for (const std::int64_t size : tensor.shape()) writer.add_int64(fields::tensor::kSizes, size);
  writer.add_int64(fields::tensor::kType, onnx_type_of(tensor.dtype()));
  writer.add_string(fields::tensor::kName, name);
  if (tensor.size() > 0)
    writer.add_bytes(fields::tensor::kRaw, bytes_of(tensor).data(), tensor.byte_size());
  return bytes;
}

/// Each returns the kind that it has written.
struct AttributeWriter {
  Writer& writer;

  int operator()(std::monostate) const { return 0; }
  int operator()(std::int64_t number) const {
    writer.add_int64(fields::attribute::kInteger, number);
    return fields::kind::kInteger;
  }
  int operator()(float number) const {
    writer.add_float(fields::attribute::kFloat, number);
    return fields::kind::kFloat;
  }
  int operator()(const std::string& text) const {
    writer.add_string(fields::attribute::kText, text);
    return fields::kind::kText;
  }
  int operator()(const Tensor& tensor) const {
    writer.add_message(fields::attribute::kTensor, encode_tensor("", tensor));
    return fields::kind::kTensor;
  }
  int operator()(const std::vector<std::int64_t>& list) const {
    for (const std::int64_t number : list) writer.add_int64(fields::attribute::kIntegers, number);
    return fields::kind::kIntegers;
  }
  int operator()(const std::vector<float>& list) const {
    for (const float number : list) writer.add_float(fields::attribute::kFloats, number);
    return fields::kind::kFloats;
  }
  int operator()(const std::vector<std::string>& list) const {
    for (const std::string& text : list) writer.add_string(fields::attribute::kTexts, text);
    return fields::kind::kTexts;
  }
};

void write_node(Writer writer, const OnnxNode& node) {
  for (const std::string& name : node.inputs) writer.add_string(fields::node::kInput, name);
  for (const std::string& name : node.outputs) writer.add_string(fields::node::kOutput, name);
  writer.add_string(fields::node::kName, node.name);
  writer.add_string(fields::node::kOp, node.op);
  for (const auto& [name, value] : node.attributes) {
    Writer attribute(writer, fields::node::kAttribute);
    attribute.add_string(fields::attribute::kName, name);
    const int kind = std::visit(AttributeWriter{attribute}, value);
    attribute.add_int32(fields::attribute::kKind, kind);
  }
}

std::string encode_shape(const Shape& shape) {
  std::string bytes;
  Writer writer(bytes);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    std::string size;
    if (shape[axis] != kAny) Writer(size).add_int64(fields::value::kSize, shape[axis]);
    if (shape[axis] == kAny && axis == 0)
      Writer(size).add_string(fields::value::kSizeName, "batch");
    writer.add_message(fields::value::kAxis, size);
  }
  return bytes;
}

void write_value(Writer writer, const OnnxValue& value) {
  writer.add_string(fields::value::kName, value.name);
  if (!value.dtype) return;
  Writer type(writer, fields::value::kType);
  Writer tensor(type, fields::value::kTensor);
  tensor.add_int64(fields::value::kElement, onnx_type_of(*value.dtype));
  if (value.shape) tensor.add_message(fields::value::kShape, encode_shape(*value.shape));
}

void write_graph(Writer writer, const OnnxFile& file) {
  for (const OnnxNode& node : file.nodes) write_node({writer, fields::graph::kNode}, node);
  writer.add_string(fields::graph::kName, "model");
  for (const auto& [name, tensor] : file.initializers)
    writer.add_message(fields::graph::kInitializer, encode_tensor(name, tensor));
  for (const OnnxValue& value : file.inputs) write_value({writer, fields::graph::kInput}, value);
  for (const OnnxValue& value : file.outputs) write_value({writer, fields::graph::kOutput}, value);
}

}  // namespace

std::string encode_onnx(const OnnxFile& file) {
  constexpr double kMostBytes = 2e9;
  double weights = 0;
  for (const auto& [name, tensor] : file.initializers)
    weights += static_cast<double>(tensor.byte_size());
  if (weights > kMostBytes)
    fail<ArgumentError>("the weights take {}, and one ONNX file holds 2 GB",
                        describe_bytes(weights));

  std::string bytes;
  Writer writer(bytes);
  writer.add_int64(fields::model::kIrVersion, kIrVersion);
  writer.add_string(fields::model::kProducer, "covey");
  writer.add_string(fields::model::kProducerVersion, std::string(version()));
  write_graph({writer, fields::model::kGraph}, file);
  Writer(writer, fields::model::kOpset).add_int64(fields::pair::kValue, file.opset);
  for (const auto& [key, value] : file.metadata) {
    Writer pair(writer, fields::model::kMetadata);
    pair.add_string(fields::pair::kKey, key);
    pair.add_string(fields::pair::kValue, value);
  }
  return bytes;
}

}  // namespace covey::formats
