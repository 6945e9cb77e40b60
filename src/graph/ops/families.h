#pragma once

#include <span>

#include "graph/op.h"

namespace covey {

/// Each file in this folder defines one family of ops.
std::span<const OpDefinition> leaf_ops();
std::span<const OpDefinition> arithmetic_ops();
std::span<const OpDefinition> activation_ops();
std::span<const OpDefinition> logic_ops();
std::span<const OpDefinition> training_ops();
std::span<const OpDefinition> matmul_ops();
std::span<const OpDefinition> reduction_ops();
std::span<const OpDefinition> view_ops();
std::span<const OpDefinition> size_ops();
std::span<const OpDefinition> movement_ops();
std::span<const OpDefinition> scan_ops();
std::span<const OpDefinition> indexing_ops();
std::span<const OpDefinition> lookup_ops();
std::span<const OpDefinition> custom_ops();
std::span<const OpDefinition> sequence_ops();
std::span<const OpDefinition> row_ops();
std::span<const OpDefinition> attention_ops();
std::span<const OpDefinition> convolution_ops();
std::span<const OpDefinition> pooling_ops();

}  // namespace covey
