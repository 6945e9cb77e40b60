#pragma once

// One building of an ONNX file's network into a graph.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/shape_probe.h"
#include "models/onnx/network.h"

namespace covey::onnx {

using formats::OnnxType;
using Integers = std::vector<std::int64_t>;

/// An array of whole numbers, or of booleans as 0 and 1, that may follow from open sizes.
struct SizeArray {
  Shape shape;
  Sizes sizes;
  bool holds_booleans = false;
};

/// One value of the file.
struct Entry {
  /// If it is known while building; or else if it follows from the inputs' sizes alone.
  std::optional<Tensor> tensor = std::nullopt;
  std::optional<SizeArray> sizes = std::nullopt;
  /// Once it is in the graph.
  std::optional<Laid> laid = std::nullopt;
  /// What the file stores it as, if it holds integers.
  OnnxType integer_type = OnnxType::i64;
  /// If the batch has been opened: how far apart its samples lie along the one open axis.
  std::int64_t sample_stride = 1;

  /// With a tensor if all the sizes are known.
  static Entry of(SizeArray array);

  Shape shape() const;
  /// As a graph would hold it.
  DType dtype() const;
  /// Nothing unless it is known, or follows from sizes, and holds no floats.
  std::optional<SizeArray> as_sizes() const;
};

/// The batch size that a file fixes, where the batch that it is given is open.
struct OpenedBatch {
  std::int64_t size;
  /// Gives the shapes that values have in the file.
  ShapeProbe probe{size, 1};
};

struct Build {
  const detail::OnnxNetwork& network;
  Scope scope;
  /// Whether weights are taken for constants.
  bool folds_weights = false;
  std::map<std::string, Entry> entries = {};
  std::optional<OpenedBatch> opened = std::nullopt;
  /// Whether an input has an open size other than its first.
  bool has_open_length = false;

  Entry& entry(const std::string& value);
  bool is_weight(const std::string& value) const {
    return !folds_weights && network.is_weight(value);
  }

  /// The value in the graph. A weight that is new there is declared, in the `order` if one is
  /// given.
  Laid laid(const std::string& value, const Axes& order = {});

  /// Its contents with the weights that the file has; nothing if it depends on the inputs.
  std::optional<Tensor> contents(const std::string& value);

  /// Adds what computes `outputs` and is not there yet. What depends on constants alone is computed
  /// there and then. An error names the node.
  void add_nodes_for(const std::vector<std::string>& outputs);
};

/// Such as `Add "layer1/add"`.
std::string describe_node(const formats::OnnxNode& node);

}  // namespace covey::onnx
