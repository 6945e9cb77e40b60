// ONNX's ops that read or write at positions which a tensor holds.

#include <algorithm>
#include <array>
#include <numeric>

#include "base/axis.h"
#include "graph/arrays/subscripts.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "models/onnx/fixed_batch.h"

namespace covey::onnx {
namespace {

bool picks_from_opened_batch(const Site& site, std::int64_t axis) {
  const Shape shape = site.shape(0);
  return site.build().opened && shape[resolve_axis(axis, shape)] == kAny && site.entry(1).tensor;
}

Outputs gathered(const Site& site) {
  const Value x = site.plain(0);
  if (const std::int64_t given = site.integer("axis", 0); picks_from_opened_batch(site, given)) {
    return {gather_in_range(x, positions_for_open_batch(site, site.known(1)).positions,
                            resolve_axis(given, x.shape()))};
  }
  const int axis = site.along(x, site.integer("axis", 0));
  const Value indices = site.plain(1);
  const Size size(x, axis);
  return {gather(x, select(indices < 0, indices + size, indices), axis)};
}

/// Along its other axes, the indices may cover only the start of the data.
Outputs gathered_elements(const Site& site) {
  const auto operand = [&](std::size_t input) {
    return (site.build().opened ? beside_open_batch(site, input, 1 - input, input == 1)
                                : site.laid(input))
        .plain();
  };
  Value x = operand(0);
  const Value indices = operand(1);
  const int axis = site.along(x, site.integer("axis", 0));
  for (int other = 0; other < std::min(x.shape().rank(), indices.shape().rank()); ++other) {
    const bool are_equal = x.shape()[other] == indices.shape()[other] &&
                           steady_number(Size(x, other) - Size(indices, other)) == 0;
    if (other != axis && !are_equal) x = slice_axis(x, other, {0, Size(indices, other)});
  }
  return {take_along_axis(x, indices, axis)};
}

Outputs gathered_tuples(const Site& site) {
  const Value x = site.plain(0);
  const Value tuples = site.plain(1);
  const std::int64_t batch_axes = site.integer("batch_dims", 0);
  const int rank = tuples.shape().rank() - 1;
  if (batch_axes < 0 || batch_axes > rank || tuples.shape()[-1] < 1)
    fail<ShapeError>("indices of shape {} do not suit batch_dims {}", tuples.shape(), batch_axes);
  std::vector<Subscript> subscripts;
  if (batch_axes == 0 && picks_from_opened_batch(site, 0)) {
    const Value all = Graph().constant(site.known(1));
    const auto part = [&](std::int64_t i) {
      return site.build().network.evaluator()({index(all, {Ellipsis(), Size(i)})})[0];
    };
    const auto [samples, axis] = positions_for_open_batch(site, part(0));
    subscripts.emplace_back(samples);
    for (std::int64_t i = 1; i < tuples.shape()[-1]; ++i)
      subscripts.emplace_back(for_any_sample(site, part(i), axis));
    return {index(x, subscripts)};
  }
  for (int axis = 0; axis < batch_axes; ++axis) {
    Value own = arange(x.graph(), Size(tuples, axis));
    for (int later = axis + 1; later < rank; ++later) own = expand_dims(own, -1);
    subscripts.emplace_back(own);
  }
  for (std::int64_t i = 0; i < tuples.shape()[-1]; ++i) {
    site.along(x, batch_axes + i);
    subscripts.emplace_back(index(tuples, {Ellipsis(), Size(i)}));
  }
  return {index(x, subscripts)};
}

/// With known positions, it is a gather from the data and the updates together.
Outputs scattered(const Site& site) {
  if (site.get<std::string>("reduction", "none") != "none") refuse("a reduction");
  const Shape shape = site.shape(0);
  const Integers tuples = site.integers(1);
  const auto axes = static_cast<int>(std::min<std::int64_t>(site.shape(1)[-1], kMaxRank + 1));
  const Shape places = shape.slice(0, axes);
  if (axes < 1 || axes > shape.rank() || !places.is_known())
    refuse("writing along an open or missing axis");
  Integers sources(places.size());
  std::iota(sources.begin(), sources.end(), 0);
  for (std::int64_t update = 0; update < std::ssize(tuples) / axes; ++update) {
    std::int64_t place = 0;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t given = tuples[update * axes + axis];
      if (given < -shape[axis] || given >= shape[axis])
        fail<DataError>("position {} is outside shape {}", given, shape);
      place = place * shape[axis] + (given < 0 ? given + shape[axis] : given);
    }
    sources[place] = places.size() + update;
  }
  const Value x = merge_axes(site.plain(0), 0, axes);
  const int update_axes = site.shape(1).rank() - 1;
  if (site.shape(2).slice(0, update_axes) != site.shape(1).slice(0, update_axes))
    fail<ShapeError>("updates of shape {} do not suit indices of shape {}", site.shape(2),
                     site.shape(1));
  const Value all = concat({x, merge_axes(site.plain(2), 0, update_axes)}, 0);
  return {gather_in_range(all, x.graph().constant({places, sources}), 0)};
}

/// Unlike Covey's own, it gives no 1 for a position that is out of range.
Outputs marked(const Site& site) {
  const Value given = expand_dims(cast(site.plain(0), DType::i32), -1);
  const Size depth = static_cast<std::int64_t>(std::clamp(site.known(1).item(), 0.0, 0x1p31));
  const Value hits = equal(select(given < 0, given + depth, given), arange(given.graph(), depth));
  const std::vector<Value> choices = split(site.plain(2), 2);
  return {move_axis(select(hits, choices[1], choices[0]), -1,
                    resolve_axis(site.integer("axis", -1), hits.shape()))};
}

Outputs largest(const Site& site) {
  const Value x = site.plain(0);
  const int axis = site.along(x, site.integer("axis", -1));
  require_shape("k", site.shape(1), {1});
  const Slice first{0, site.sizes(1)[0]};
  const Value order = slice_axis(argsort(x, axis, site.integer("largest", 1) != 0), axis, first);
  return {take_along_axis(x, order, axis), order};
}

constexpr auto kPickingOps = std::to_array<OpImport>({
    {"Gather", gathered, 1},
    {"GatherElements", gathered_elements, 1},
    {"GatherND", gathered_tuples, 1},
    {"OneHot", marked},
    {"ScatterND", scattered},
    {"TopK", largest},
});

}  // namespace

std::span<const OpImport> picking_ops() { return kPickingOps; }

}  // namespace covey::onnx
