#include "formats/onnx.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/file.h"
#include "formats/elements.h"
#include "formats/onnx_fields.h"
#include "formats/protobuf.h"

namespace covey::formats {
namespace {

namespace fields = onnx_fields;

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

void decode_graph(std::string_view bytes, const std::filesystem::path& folder, OnnxFile& file) {
  for_each_part(bytes, fields::graph::kNode,
                [&](auto node) { file.nodes.push_back(decode_node(node, folder)); });
  for_each_part(bytes, fields::graph::kInitializer, [&](std::string_view part) {
    const std::string name = last_text(part, fields::tensor::kName);
    if (const auto tensor = at_place(name, [&] { return decode_onnx_tensor(part, folder); }))
      file.initializers[name] = *tensor;
  });
  for_each_part(bytes, fields::graph::kInput,
                [&](auto value) { file.inputs.push_back(decode_value(value)); });
  for_each_part(bytes, fields::graph::kOutput,
                [&](auto value) { file.outputs.push_back(decode_value(value)); });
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

}  // namespace covey::formats
