#pragma once

// Files compute shapes as small arrays of 64-bit integers. Covey does that while it builds,
// exactly, and with open sizes as `Size`s.

#include "models/onnx/site.h"

namespace covey::onnx {

/// For a node whose inputs are constants and sizes: gives its outputs their entries and returns
/// true, or returns false to leave it to a graph.
bool fold_whole_numbers(const Site& site);

/// Rounds towards 0, as ONNX's Div does.
Size truncated_quotient(const Size& a, const Size& b);

}  // namespace covey::onnx
