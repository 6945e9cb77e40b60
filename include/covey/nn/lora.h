#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/scope.h"

namespace covey::nn {

/// Low-rank adapters (Hu et al., 2021). A frozen dense layer that gets one adds
/// alpha / rank × dropout(x) a b to its product, with the new variables "lora_a" [in, rank] and
/// "lora_b" [rank, units]. The second starts as zeros, so at first nothing changes.
struct Lora {
  std::int64_t rank = 8;
  double alpha = 16;
  double dropout = 0;
  /// Patterns, as in `Scope`, that may start at any depth: "query" picks "layer0/attention/query".
  /// One that picks no frozen dense layer is an error when an optimizer is built.
  std::vector<std::string> targets = {"query", "value"};

  bool operator==(const Lora&) const = default;
};

/// `scope`, where the frozen dense layers that `lora` picks get adapters, which freezing leaves
/// trainable. Pretrained and ONNX networks that are built there freeze themselves, but for a
/// transformer's head.
COVEY_API Scope with_lora(const Scope& scope, const Lora& lora);

}  // namespace covey::nn
