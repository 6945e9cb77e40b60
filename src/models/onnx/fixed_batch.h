#pragma once

// A file that was exported for one batch size has that number among its constants. Covey opens the
// batch again, by following where the samples lie: each value that depends on them has exactly one
// open axis, whose entries in the file are [outer, batch, stride]. A node that would make one
// sample's result depend on another is refused.

#include "models/onnx/site.h"

namespace covey::onnx {

[[noreturn]] void refuse_along_batch(const Build& build);

Shape shape_in_file(Build& build, const Laid& x);

/// Returns the stride of the samples in `output`, if the node keeps them apart.
std::int64_t check_samples_stay_apart(const Site& site, const Laid& output);

/// The `sizes` that the file gives the node's first input, with `kAny` where its samples then lie.
Shape with_open_batch(const Site& site, const Shape& sizes);

/// An `input` that does not depend on the samples, but whose `axis` the exporter has filled for
/// each of them, as for a class token or an initial state; with that axis as the open one of the
/// input `like`. It must be the same for all samples.
Laid reopened(const Site& site, std::size_t input, int axis, std::size_t like);

/// For constant `positions` in the open axis of the node's first input, as exporters write `x[b,
/// t]`: along one of their axes they must name each sample in turn, and the same places within it.
struct OwnPositions {
  /// With that axis open.
  Value positions;
  int axis;
};
OwnPositions positions_for_open_batch(const Site& site, const Tensor& positions);

/// Its entries for the first sample along `axis`, which must equal those for the others.
Value for_any_sample(const Site& site, const Tensor& tensor, int axis);

/// `reopened` along the axis that broadcasting pairs with an open one of `other`, if it needs that.
Laid beside_open_batch(const Site& site, std::size_t input, std::size_t other, bool must_fill);

}  // namespace covey::onnx
