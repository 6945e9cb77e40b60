#pragma once

#include "covey/nn/sequence_layers.h"

namespace covey::nn {

/// The dense layers "query", "key" and "value", and the attention between them: all of `attention`
/// but its last layer. The padding of `x` and of the memory must be finite.
Value mix_by_attention(const Scope& scope, const Value& x, const AttentionOptions& options,
                       bool has_bias = true);

}  // namespace covey::nn
