#pragma once

// Where other frameworks keep the variables of a network: under what names, and laid out how.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/tensor.h"
#include "graph/graph_state.h"

namespace covey::models {

/// Two names of a layer, or of a variable. Each "#" stands for a number, which carries over.
struct NameRule {
  std::string_view own;
  std::string_view stored;
};

using NameTable = std::span<const NameRule>;

/// What the first rule that fits `own` makes of it.
std::optional<std::string> stored_name(NameTable table, std::string_view own);

/// Where a variable's elements are in a file.
struct Origin {
  std::string variable;
  Shape shape;
  std::string tensor;
  Shape stored_shape;
  /// If there are `axes`, the tensor is seen as `view` and transposed by them.
  Shape view = {};
  std::vector<int> axes = {};

  /// `stored` as the variable has it, in `f32` and in memory of its own.
  Tensor from(const Tensor& stored) const;

  /// Says how `stored` differs in shape, if it does.
  std::optional<std::string> misfit(const Tensor& stored) const;
};

/// That of a `variable` of `graph` in a file of PyTorch's, if `table` has its name or its layer's.
std::optional<Origin> pytorch_origin(const GraphState& graph, const Node& variable,
                                     NameTable table);

/// The path of the layer that has `variable`.
inline std::string layer_of(const std::string& variable) {
  return variable.substr(0, variable.rfind('/'));
}

}  // namespace covey::models
