#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "covey/size.h"
#include "graph/graph_state.h"

namespace covey {

/// Finds the shapes that values would have in a run with some particular sizes.
class ShapeProbe {
 public:
  /// An input's open axis gets `rows` if it is the first, and else `step` times its position.
  ShapeProbe(std::int64_t rows, std::int64_t step) : rows_(rows), step_(step) {}

  std::int64_t size_for_axis(int axis) const { return axis == 0 ? rows_ : step_ * axis; }

  /// From now on, the open axes of `value` are filled in as an input's are.
  void treat_as_input(const Value& value);

  /// These give nothing if the graph cannot take such sizes.
  std::optional<Shape> shape_of(const Value& value);
  std::optional<std::int64_t> number_of(const Size& size);

 private:
  TensorType filled(TensorType type) const;
  std::optional<TensorType> inferred(Edge edge) const;

  std::int64_t rows_;
  std::int64_t step_;
  std::map<Edge, std::optional<TensorType>> types_;
};

/// What `size` comes to in several runs of very different sizes, if that is always the same. It is
/// no proof, so whatever relies on it must be checked again in each run.
std::optional<std::int64_t> steady_number(const Size& size);

/// Whether `x`'s `axis` is as long as that same axis of the graph's inputs, in such runs.
bool follows_inputs(const Value& x, int axis);

}  // namespace covey
