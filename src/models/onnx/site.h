#pragma once

// What the function that imports one ONNX op sees, and the tables of those functions.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/fail.h"
#include "covey/array_ops.h"
#include "models/onnx/build.h"

namespace covey::onnx {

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
  const Entry& entry(std::size_t input) const { return build_.entry(name(input)); }
  Shape shape(std::size_t input) const { return entry(input).shape(); }

  /// The sizes of its axes. A batch that the file fixes has that size here.
  Sizes sizes_of_axes(std::size_t input) const;

  /// `x.axis(of_file)`, for an op that mixes or picks the entries of that axis. If that is a batch
  /// which the file fixes, the op was not meant for the other samples that it now holds.
  int along(const Laid& x, std::int64_t of_file) const;

  /// If it is a weight, its variable has that order, so that no run transposes it.
  Value weight(std::size_t input, const Axes& order) const;

  /// All inputs, empty if left out, so that they broadcast as in the file; and their order. If
  /// they are to be `joined`, they do not broadcast.
  std::vector<Value> aligned(Axes& order, bool joined = false) const;

  /// The numbers that it holds, which may follow from open sizes, but not from the inputs' values.
  Sizes sizes(std::size_t input) const;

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

  /// For an op that moves the samples of an opened batch to another stride.
  mutable std::optional<std::int64_t> new_sample_stride;

 private:
  Build& build_;
  const formats::OnnxNode& node_;
};

/// For an attribute or an input that is not supported.
[[noreturn]] void refuse(std::string_view what);

/// `x` under `sizes`, of which one may be `kAny`.
Value with_sizes(const Site& site, const Value& x, Sizes sizes);

/// `x` with the axes before `axis` as one, and the others as one.
Value as_matrix(const Value& x, std::int64_t axis);

/// `x` without some axes of size 1, which are in rising order.
Value without_axes(Value x, const Integers& axes);

using Outputs = std::vector<Laid>;

struct OpImport {
  std::string_view op;
  Outputs (*build)(const Site& site);
  /// If it only moves elements about, so that they may be open sizes: from how many of its first
  /// inputs.
  int moved_inputs = 0;
};

/// For an output that is known without being computed.
Outputs known_as(const Site& site, Entry entry);

std::span<const OpImport> elementwise_ops();
std::span<const OpImport> movement_ops();
std::span<const OpImport> shape_ops();
std::span<const OpImport> picking_ops();
std::span<const OpImport> layer_ops();
std::span<const OpImport> normalization_ops();
std::span<const OpImport> reduction_ops();
std::span<const OpImport> resize_ops();
std::span<const OpImport> recurrent_ops();
std::span<const OpImport> table_ops();

/// Null if it is not supported.
const OpImport* find_op(std::string_view op);

}  // namespace covey::onnx
