#pragma once

// What the function that imports one ONNX op sees, and the tables of those functions.

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/fail.h"
#include "models/onnx/network.h"

namespace covey::onnx {

using Integers = std::vector<std::int64_t>;

/// In the result of Shape, an open size that is n times the batch's stands as this plus n. It may
/// be moved about, but not computed with.
inline constexpr std::int64_t kOpenSize = std::numeric_limits<std::int32_t>::min();

inline bool is_open(std::int64_t size) { return size > kOpenSize && size < kOpenSize / 2; }

/// One value of the file.
struct Entry {
  /// If it is known while building.
  std::optional<Tensor> tensor = std::nullopt;
  /// Once it is in the graph.
  std::optional<Laid> laid = std::nullopt;
  bool holds_open_size = false;
};

/// One building of a network.
struct Build {
  const detail::OnnxNetwork& network;
  Scope scope;
  std::map<std::string, Entry> entries = {};
  /// The batch size that the file fixes, if the batch that it is given is open; and otherwise 0.
  std::int64_t opened_batch = 0;
  /// The types that values have for a batch of one. It starts with those of the inputs.
  std::map<Edge, TensorType> for_one_sample = {};

  Shape shape_for_one_sample(const Value& value);

  Entry& entry(const std::string& value);

  /// The value in the graph. A weight that is new there is declared, in the `order` if one is
  /// given.
  Laid laid(const std::string& value, const Axes& order = {});
};

class Site {
 public:
  Site(Build& build, const formats::OnnxNode& node) : build_(build), node_(node) {}

  Build& build() const { return build_; }
  const formats::OnnxNode& node() const { return node_; }
  std::int64_t opset() const { return build_.network.file().opset; }

  // Inputs, by position.

  bool has(std::size_t input) const { return input < count() && !node_.inputs[input].empty(); }
  std::size_t count() const { return node_.inputs.size(); }
  const std::string& name(std::size_t input) const;
  Laid laid(std::size_t input) const { return build_.laid(name(input)); }
  Value plain(std::size_t input) const { return laid(input).plain(); }
  Shape shape(std::size_t input) const;

  /// Its sizes, with open ones as `kOpenSize` has them.
  Integers sizes(std::size_t input) const;

  /// `x.axis(of_file)`, for an op that mixes or picks the entries of that axis. If that is a batch
  /// which the file fixes, the op was not meant for the other samples that it now holds.
  int along(const Laid& x, std::int64_t of_file) const;

  /// If it is a weight, its variable has that order, so that no run transposes it.
  Value weight(std::size_t input, const Axes& order) const;

  /// All inputs, empty if left out, so that they broadcast as in the file; and their order.
  std::vector<Value> aligned(Axes& order) const;

  /// These throw unless it is known while building.
  Tensor known(std::size_t input) const;
  Integers integers(std::size_t input) const;

  /// An attribute in earlier opsets, and an input in later ones.
  std::optional<Integers> integers(std::string_view attribute, std::size_t input) const;

  // Attributes.

  template <class T>
  const T* find(std::string_view attribute) const {
    const auto found = node_.attributes.find(attribute);
    if (found == node_.attributes.end()) return nullptr;
    if (const T* value = std::get_if<T>(&found->second)) return value;
    fail<DataError>("its attribute {} has a type that is not supported", attribute);
  }
  template <class T>
  T get(std::string_view attribute, const T& fallback) const {
    const T* value = find<T>(attribute);
    return value != nullptr ? *value : fallback;
  }
  std::int64_t integer(std::string_view attribute, std::int64_t fallback) const {
    return get(attribute, fallback);
  }
  double number(std::string_view attribute, float fallback) const {
    return get(attribute, fallback);
  }

 private:
  Build& build_;
  const formats::OnnxNode& node_;
};

/// For an attribute or an input that is not supported.
[[noreturn]] void refuse(std::string_view what);

/// `x` with the axes before `axis` as one, and the others as one.
Value as_matrix(const Value& x, std::int64_t axis);

/// `x` without some axes of size 1, which are in rising order.
Value without_axes(Value x, const Integers& axes);

using Outputs = std::vector<Laid>;

struct OpImport {
  std::string_view op;
  Outputs (*build)(const Site& site);
  /// Whether it only moves elements about, so that they may be open sizes.
  bool moves = false;
};

std::span<const OpImport> elementwise_ops();
std::span<const OpImport> movement_ops();
std::span<const OpImport> layer_ops();

/// Null if it is not supported.
const OpImport* find_op(std::string_view op);

}  // namespace covey::onnx
