#pragma once

#include <string_view>

#include "covey/graph.h"
#include "covey/nn/lora.h"

namespace covey::nn {

/// `product`, which is `x` times `weight`, plus the weight's adapter if `scope` gives it one.
/// Targets may also pick it by an `alias`.
Value adapted(const Scope& scope, const Value& product, const Value& x, const Value& weight,
              std::string_view alias = "");

/// Whether a frozen dense layer that is built in `scope` gets an adapter that learns.
bool trains_an_adapter(const Scope& scope);

/// `scope` for a loaded network, which is frozen if it is to be adapted.
Scope frozen_if_adapted(const Scope& scope);

/// Throws an `ArgumentError` for a target that has picked nothing.
void check_lora_targets(const Graph& graph);

}  // namespace covey::nn
