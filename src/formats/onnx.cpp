#include "formats/onnx.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <protozero/pbf_writer.hpp>

#include "base/checksum.h"
#include "base/file.h"
#include "base/wording.h"
#include "covey/version.h"
#include "formats/elements.h"
#include "formats/protobuf.h"

namespace covey::formats {
namespace {

/// The numbers of the fields in onnx.proto.
namespace fields {
namespace model {
constexpr int kIrVersion = 1, kProducer = 2, kProducerVersion = 3, kGraph = 7, kOpset = 8,
              kMetadata = 14;
}
namespace pair {
constexpr int kKey = 1, kValue = 2;
}
namespace graph {
constexpr int kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12, kValue = 13,
              kMetadata = 16;
}
namespace node {
constexpr int kInput = 1, kOutput = 2, kName = 3, kOp = 4, kAttribute = 5, kDomain = 7;
}
namespace attribute {
constexpr int kName = 1, kFloat = 2, kInteger = 3, kText = 4, kTensor = 5, kFloats = 7,
              kIntegers = 8, kTexts = 9, kKind = 20;
}
/// What `attribute::kKind` holds.
namespace kind {
constexpr int kFloat = 1, kInteger = 2, kText = 3, kTensor = 4, kFloats = 6, kIntegers = 7,
              kTexts = 8;
}
namespace tensor {
constexpr int kSizes = 1, kType = 2, kFloats = 4, kSmallIntegers = 5, kIntegers = 7, kName = 8,
              kRaw = 9, kDoubles = 10, kUnsigned = 11, kExternal = 13;
}
/// With the messages within it: a type has a tensor's, whose shape has axes.
namespace value {
constexpr int kName = 1, kType = 2, kTensor = 1, kElement = 1, kShape = 2, kAxis = 1, kSize = 1,
              kSizeName = 2, kMetadata = 4;
}
}  // namespace fields

constexpr std::string_view kOnnxFile = "an ONNX file";

struct ElementType {
  std::int64_t number;
  ElementFormat format;
  DType dtype;
};

/// Those that tensors have come first.
constexpr auto kOnnxTypes = std::to_array<ElementType>({{1, {'f', 4}, DType::f32},
                                                        {2, {'u', 1}, DType::u8},
                                                        {6, {'i', 4}, DType::i32},
                                                        {7, {'i', 8}, DType::i64},
                                                        {9, {'b', 1}, DType::boolean},
                                                        {11, {'f', 8}, DType::f64},
                                                        {3, {'i', 1}, DType::i32},
                                                        {4, {'u', 2}, DType::i32},
                                                        {5, {'i', 2}, DType::i32},
                                                        {10, {'f', 2}, DType::f32},
                                                        {12, {'u', 4}, DType::i64},
                                                        {13, {'u', 8}, DType::i64},
                                                        {16, kBrainFloat, DType::f32}});

/// Calls `read(bytes)` for each field `number` of a message, and skips the others.
template <class Read>
void for_each_part(std::string_view bytes, unsigned number, const Read& read) {
  for_each_field(bytes, kOnnxFile, [&](Message& field) {
    field.tag() == number ? read(take_bytes(field)) : field.skip();
  });
}

std::string last_text(std::string_view bytes, unsigned number) {
  std::string_view text;
  for_each_part(bytes, number, [&](std::string_view part) { text = part; });
  return std::string(text);
}

std::optional<std::int64_t> last_integer(std::string_view bytes, unsigned number) {
  std::optional<std::int64_t> integer;
  for_each_field(bytes, kOnnxFile, [&](Message& field) {
    if (field.tag() != number) return field.skip();
    integer = take_integer(field);
  });
  return integer;
}

using Pairs = std::map<std::string, std::string>;

void add_pair(std::string_view bytes, Pairs& pairs) {
  pairs[last_text(bytes, fields::pair::kKey)] = last_text(bytes, fields::pair::kValue);
}

Tensor read_external(Pairs place, std::int64_t size, const std::filesystem::path& folder) {
  const std::filesystem::path name = place["location"];
  if (name.empty() || name.is_absolute() || std::ranges::count(name, "..") > 0)
    fail<DataError>("its data is said to be at \"{}\", outside the file's folder", name.string());
  std::int64_t offset = 0;
  const std::string& text = place.try_emplace("offset", "0").first->second;
  const bool is_number =
      std::from_chars(text.data(), text.data() + text.size(), offset).ec == std::errc();
  const InputFile file(folder / name);
  if (!is_number || offset < 0 || offset > file.size() || size > file.size() - offset) {
    fail<DataError>("its {} bytes at {} are not in {}, which is cut short or is another file", size,
                    text, file.name());
  }
  Tensor raw = Tensor::uninitialized(DType::u8, {size});
  if (file.read(offset, {raw.mutable_bytes(), raw.byte_size()}) != raw.byte_size())
    fail<DataError>("{} was cut short while it was read", file.name());
  return raw;
}

/// What any of a tensor's fields for numbers holds, as elements of `width` bytes.
void append_elements(Message& field, std::size_t width, std::string& elements) {
  const auto append = [&](const auto& number) {
    elements.append(reinterpret_cast<const char*>(&number), std::min(width, sizeof number));
  };
  const bool is_floating =
      field.tag() == fields::tensor::kFloats || field.tag() == fields::tensor::kDoubles;
  if (field.wire_type() == protozero::pbf_wire_type::fixed32) return append(field.get_float());
  if (field.wire_type() == protozero::pbf_wire_type::fixed64) return append(field.get_double());
  if (is_floating) {
    elements += take_bytes(field);
    return;
  }
  std::vector<std::int64_t> integers;
  take_integers(field, integers);
  std::ranges::for_each(integers, append);
}

/// Nothing if it holds no numbers of a known type.
std::optional<Tensor> decode_onnx_tensor(std::string_view bytes,
                                         const std::filesystem::path& folder) {
  const auto type = std::ranges::find(
      kOnnxTypes, last_integer(bytes, fields::tensor::kType).value_or(0), &ElementType::number);
  if (type == kOnnxTypes.end()) return std::nullopt;
  std::vector<std::int64_t> sizes;
  std::string listed;
  std::optional<std::string_view> raw;
  Pairs external;
  for_each_field(bytes, kOnnxFile, [&](Message& field) {
    switch (field.tag()) {
      case fields::tensor::kSizes: return take_integers(field, sizes);
      case fields::tensor::kExternal: return add_pair(take_bytes(field), external);
      case fields::tensor::kRaw: raw = take_bytes(field); return;
      case fields::tensor::kFloats:
      case fields::tensor::kSmallIntegers:
      case fields::tensor::kIntegers:
      case fields::tensor::kDoubles:
      case fields::tensor::kUnsigned: return append_elements(field, type->format.bytes, listed);
      default: return field.skip();
    }
  });
  constexpr std::int64_t kMostElements = std::int64_t{1} << 40;
  const Shape shape(sizes);
  if (!shape.is_known() || shape.size() > kMostElements) fail<DataError>("its shape is {}", shape);
  const std::int64_t size = shape.size() * static_cast<std::int64_t>(type->format.bytes);
  if (!external.empty())
    return decode_elements(read_external(external, size, folder), type->format, shape);
  const std::string_view stored = raw.value_or(listed);
  if (std::ssize(stored) != size)
    fail<DataError>("it has {} bytes, but its shape {} needs {}", stored.size(), shape, size);
  return decode_elements(Tensor::borrow(DType::u8, {size}, stored.data()).clone(), type->format,
                         shape);
}

OnnxAttribute decode_attribute(std::string_view bytes, const std::filesystem::path& folder) {
  std::vector<float> floats;
  std::vector<std::int64_t> integers;
  for_each_field(bytes, kOnnxFile, [&](Message& field) {
    switch (field.tag()) {
      case fields::attribute::kFloat:
      case fields::attribute::kFloats: return take_floats(field, floats);
      case fields::attribute::kInteger:
      case fields::attribute::kIntegers: return take_integers(field, integers);
      default: return field.skip();
    }
  });
  switch (last_integer(bytes, fields::attribute::kKind).value_or(0)) {
    case fields::kind::kFloat: return floats.empty() ? 0.0F : floats.back();
    case fields::kind::kInteger: return integers.empty() ? 0 : integers.back();
    case fields::kind::kText: return last_text(bytes, fields::attribute::kText);
    case fields::kind::kFloats: return floats;
    case fields::kind::kIntegers: return integers;
    case fields::kind::kTexts: {
      std::vector<std::string> texts;
      for_each_part(bytes, fields::attribute::kTexts, [&](auto text) { texts.emplace_back(text); });
      return texts;
    }
    case fields::kind::kTensor:
      if (const auto tensor =
              decode_onnx_tensor(last_text(bytes, fields::attribute::kTensor), folder))
        return *tensor;
      return {};
    default: return {};
  }
}

bool is_standard(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

OnnxNode decode_node(std::string_view bytes, const std::filesystem::path& folder) {
  const std::string domain = last_text(bytes, fields::node::kDomain);
  OnnxNode node{
      .op = (is_standard(domain) ? "" : domain + ".") + last_text(bytes, fields::node::kOp),
      .name = last_text(bytes, fields::node::kName)};
  for_each_part(bytes, fields::node::kInput, [&](auto name) { node.inputs.emplace_back(name); });
  for_each_part(bytes, fields::node::kOutput, [&](auto name) { node.outputs.emplace_back(name); });
  for_each_part(bytes, fields::node::kAttribute, [&](std::string_view attribute) {
    node.attributes[last_text(attribute, fields::attribute::kName)] =
        decode_attribute(attribute, folder);
  });
  return node;
}

OnnxValue decode_value(std::string_view bytes) {
  const std::string tensor =
      last_text(last_text(bytes, fields::value::kType), fields::value::kTensor);
  OnnxValue value{last_text(bytes, fields::value::kName),
                  dtype_of_onnx(last_integer(tensor, fields::value::kElement).value_or(0))};
  for_each_part(tensor, fields::value::kShape, [&](std::string_view shape) {
    std::vector<std::int64_t> sizes;
    for_each_part(shape, fields::value::kAxis, [&](std::string_view axis) {
      sizes.push_back(std::max(last_integer(axis, fields::value::kSize).value_or(kAny), kAny));
    });
    value.shape = Shape(sizes);
  });
  return value;
}

void decode_notes(std::string_view graph, OnnxFile& file) {
  const auto note = [](std::string_view message, unsigned field, const std::string& key) {
    Pairs pairs;
    for_each_part(message, field, [&](auto pair) { add_pair(pair, pairs); });
    return pairs[key];
  };
  file.signature =
      note(graph, fields::graph::kMetadata, "pkg.torch.export.ExportedProgram.graph_signature");
  for_each_part(graph, fields::graph::kValue, [&](std::string_view value) {
    const std::string sources =
        note(value, fields::value::kMetadata, "pkg.onnxscript.optimizer.folded_from");
    if (!sources.empty()) file.folded_from[last_text(value, fields::value::kName)] = sources;
  });
}

void decode_graph(std::string_view bytes, const std::filesystem::path& folder, OnnxFile& file) {
  decode_notes(bytes, file);
  const auto note_type = [&](const std::string& name, std::string_view message, unsigned field) {
    if (const std::int64_t type = last_integer(message, field).value_or(0); dtype_of_onnx(type))
      file.stored_types[name] = static_cast<OnnxType>(type);
  };
  for_each_part(bytes, fields::graph::kNode, [&](std::string_view part) {
    const OnnxNode& node = file.nodes.emplace_back(decode_node(part, folder));
    if (node.op != "Constant" || node.outputs.empty()) return;
    note_type(node.outputs[0],
              last_text(last_text(part, fields::node::kAttribute), fields::attribute::kTensor),
              fields::tensor::kType);
  });
  for_each_part(bytes, fields::graph::kInitializer, [&](std::string_view part) {
    const std::string name = last_text(part, fields::tensor::kName);
    if (const auto tensor = at_place(name, [&] { return decode_onnx_tensor(part, folder); }))
      file.initializers[name] = *tensor;
    note_type(name, part, fields::tensor::kType);
  });
  for_each_part(bytes, fields::graph::kInput, [&](std::string_view part) {
    note_type(file.inputs.emplace_back(decode_value(part)).name,
              last_text(last_text(part, fields::value::kType), fields::value::kTensor),
              fields::value::kElement);
  });
  for_each_part(bytes, fields::graph::kOutput,
                [&](auto value) { file.outputs.push_back(decode_value(value)); });
}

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

std::int64_t onnx_type_of(DType dtype) {
  return std::ranges::find(kOnnxTypes, dtype, &ElementType::dtype)->number;
}

std::optional<DType> dtype_of_onnx(std::int64_t type) {
  const auto found = std::ranges::find(kOnnxTypes, type, &ElementType::number);
  return found == kOnnxTypes.end() ? std::nullopt : std::optional(found->dtype);
}

OnnxFile decode_onnx(std::string_view bytes, const std::filesystem::path& folder) {
  OnnxFile file;
  for_each_part(bytes, fields::model::kOpset, [&](std::string_view opset) {
    if (is_standard(last_text(opset, fields::pair::kKey)))
      file.opset = last_integer(opset, fields::pair::kValue).value_or(0);
  });
  for_each_part(bytes, fields::model::kMetadata, [&](auto pair) { add_pair(pair, file.metadata); });
  try {
    for_each_part(bytes, fields::model::kGraph,
                  [&](auto graph) { decode_graph(graph, folder, file); });
  } catch (const ShapeError& error) {
    fail<DataError>("{}", error.what());
  }
  if (file.opset == 0 || file.outputs.empty())
    fail<DataError>("it is not {}, or is cut short", kOnnxFile);
  return file;
}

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
