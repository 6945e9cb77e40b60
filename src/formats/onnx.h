#pragma once

// The parts of an ONNX file that describe a plain graph, without what its ops mean.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "covey/tensor.h"

namespace covey::formats {

/// Graphs, and lists of other things, are `std::monostate`.
using OnnxAttribute =
    std::variant<std::monostate, std::int64_t, float, std::string, Tensor,
                 std::vector<std::int64_t>, std::vector<float>, std::vector<std::string>>;

struct OnnxNode {
  /// With its domain and a dot before it, unless it is a standard one.
  std::string op;
  /// An empty name stands for one that is left out.
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::map<std::string, OnnxAttribute, std::less<>> attributes = {};
  std::string name = {};
};

struct OnnxValue {
  std::string name;
  /// Nothing for what is no tensor of numbers.
  std::optional<DType> dtype = std::nullopt;
  std::optional<Shape> shape = std::nullopt;
};

/// ONNX's numbers for the types of elements that Covey reads.
// clang-format off
enum class OnnxType : std::uint8_t {
  f32 = 1, u8, i8, u16, i16, i32, i64, boolean = 9, f16, f64, u32, u64, bf16 = 16,
};
// clang-format on

struct OnnxFile {
  /// Of the standard ops.
  std::int64_t opset = 0;
  std::vector<OnnxNode> nodes = {};
  /// Types that tensors lack are widened, and strings are left out.
  NamedTensors initializers = {};
  std::vector<OnnxValue> inputs = {};
  std::vector<OnnxValue> outputs = {};
  std::map<std::string, std::string> metadata = {};
  /// Of inputs, initializers and constants, before they were widened. It is only read.
  std::map<std::string, OnnxType> stored_types = {};
  /// What PyTorch's newer exporter notes, as its texts: the module's parameters and buffers, and
  /// for each initializer that it has computed, from what. They are only read.
  std::string signature = {};
  std::map<std::string, std::string> folded_from = {};
};

/// ONNX's number for a type, and the nearest type for a number.
std::int64_t onnx_type_of(DType dtype);
std::optional<DType> dtype_of_onnx(std::int64_t type);

/// Tensors that are stored in other files are looked for in `folder`, and nowhere else.
OnnxFile decode_onnx(std::string_view bytes, const std::filesystem::path& folder);

/// An open first size is called "batch".
std::string encode_onnx(const OnnxFile& file);

}  // namespace covey::formats
