#pragma once

#include <span>
#include <vector>

#include "covey/custom_op.h"
#include "graph/op.h"

namespace covey {

/// What the op of `watch` is called. It hands its input on unchanged.
inline constexpr std::string_view kWatchName = "covey.watch";

/// The shape rule of one custom op.
TensorTypes custom_type(const CustomOp& op, std::span<const TensorType> inputs);

/// Calls the function behind `Op::custom`, or behind `Op::custom_gradient`, whose last inputs are
/// the output and its gradient. Returns tensors of the types `outputs`, or throws.
std::vector<Tensor> call_custom(const CustomOp& op, Op kind, const std::vector<Tensor>& inputs,
                                const TensorTypes& outputs);

}  // namespace covey
