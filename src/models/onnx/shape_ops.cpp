// ONNX's ops that make constants, that read shapes, and that show elements under another shape.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/axis.h"
#include "base/bounds.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "graph/size_code.h"
#include "models/onnx/fixed_batch.h"

namespace covey::onnx {
namespace {

Tensor constant_tensor(const Site& site) {
  if (const auto* tensor = site.find<Tensor>("value")) return *tensor;
  if (const auto* one = site.find<float>("value_float")) return Tensor::scalar(*one);
  if (const auto* one = site.find<std::int64_t>("value_int")) return Tensor::scalar(*one);
  if (const auto* list = site.find<Integers>("value_ints")) return {{std::ssize(*list)}, *list};
  if (const auto* list = site.find<std::vector<float>>("value_floats"))
    return {{std::ssize(*list)}, *list};
  refuse("a constant of strings, or a sparse one,");
}

Outputs constant(const Site& site) {
  return known_as(site, {.tensor = constant_tensor(site),
                         .integer_type = site.build().network.stored_type(site.node().outputs[0])});
}

Outputs shape_of(const Site& site) {
  const int rank = site.shape(0).rank();
  const auto position = [&](std::string_view attribute, std::int64_t fallback) {
    const std::int64_t given = site.integer(attribute, fallback);
    return std::clamp<std::int64_t>(given < 0 ? given + rank : given, 0, rank);
  };
  const std::int64_t start = position("start", 0);
  const Sizes all = site.sizes_of_axes(0);
  const Sizes sizes(all.begin() + start, all.begin() + std::max(start, position("end", kMaxRank)));
  return known_as(site, Entry::of({{std::ssize(sizes)}, sizes}));
}

Outputs size_of_all(const Site& site) {
  return known_as(site, Entry::of({{}, {product_of(site.sizes_of_axes(0))}}));
}

Outputs filled(const Site& site) {
  const Tensor value = site.get("value", Tensor::scalar(0.0F));
  const Value element =
      site.build().scope.graph().constant(value.item(), graph_dtype(value.dtype()));
  return {broadcast_to(element, site.sizes(0))};
}

Outputs range(const Site& site) {
  const Graph graph = site.build().scope.graph();
  if (site.entry(0).dtype() != DType::f32) {
    const auto only = [&](std::size_t input) { return site.sizes(input).at(0); };
    for (std::size_t input = 0; input < 3; ++input)
      require_shape("a bound", {site.shape(input).size()}, {1});
    return {arange(graph, only(0), only(1), site.integers(2)[0])};
  }
  const double start = site.known(0).item();
  const double step = site.known(2).item();
  const double count = std::max(std::ceil((site.known(1).item() - start) / step), 0.0);
  kCountOrZero.check("its length", count);
  return {cast(arange(graph, static_cast<std::int64_t>(count)), DType::f32) * step + start};
}

bool has_opened_batch(const Site& site) { return site.build().opened && !site.shape(0).is_known(); }

Outputs reshaped_to(const Site& site, const Sizes& sizes) {
  const Value x = site.plain(0);
  if (!has_opened_batch(site)) return {with_sizes(site, x, sizes)};
  Shape in_file;
  for (const Size& size : sizes) in_file = in_file.joined({size.known().value()});
  return {reshape(x, with_open_batch(site, in_file))};
}

Outputs reshaped(const Site& site) {
  const Sizes own = site.sizes_of_axes(0);
  Sizes sizes = site.sizes(1);
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis].known() == 0 && site.integer("allowzero", 0) == 0)
      sizes[axis] = own[resolve_axis(axis, site.shape(0))];
  }
  return reshaped_to(site, sizes);
}

Outputs flattened(const Site& site) {
  const std::int64_t axis = site.integer("axis", 1);
  if (!has_opened_batch(site)) return {as_matrix(site.plain(0), axis)};
  const Shape whole = shape_in_file(site.build(), site.laid(0));
  const int first = axis == whole.rank() ? whole.rank() : resolve_axis(axis, whole);
  if (first == 0) refuse_along_batch(site.build());
  return reshaped_to(site, {whole.slice(0, first).size(), whole.slice(first).size()});
}

Outputs squeezed(const Site& site) {
  const Value x = site.plain(0);
  Integers axes;
  for (int axis = 0; axis < x.shape().rank(); ++axis) {
    if (x.shape()[axis] == 1) axes.push_back(axis);
  }
  const std::optional<Integers> given = site.integers("axes", 1);
  if (given && !given->empty()) axes = resolve_axes(*given, x.shape());
  if (site.build().opened && site.build().opened->size == 1) {
    // Of two neighbouring axes of size 1, either may have been taken for the batch.
    for (std::int64_t& axis : axes) {
      for (const std::int64_t other : {axis - 1, axis + 1}) {
        const bool is_spare =
            other >= 0 && other < x.shape().rank() && std::ranges::count(axes, other) == 0;
        if (is_spare && x.shape().begin()[axis] == kAny && x.shape().begin()[other] == 1 &&
            site.sizes_of_axes(0)[axis].known() == 1) {
          axis = other;
          break;
        }
      }
    }
    for (const std::int64_t axis : given && !given->empty() ? axes : resolve_axes({}, x.shape()))
      site.along(x, axis);
  }
  return {without_axes(x, axes)};
}

Outputs unsqueezed(const Site& site) {
  Value x = site.plain(0);
  const Integers axes = site.integers("axes", 1).value_or(Integers());
  if (axes.empty()) return {x};
  for (const std::int64_t axis : resolve_axes(axes, x.shape().joined(Shape(Integers(axes.size())))))
    x = expand_dims(x, static_cast<int>(axis));
  return {x};
}

Outputs transposed(const Site& site) {
  const Laid x = site.laid(0);
  Axes order(x.order.rbegin(), x.order.rend());
  if (const auto* axes = site.find<Integers>("perm")) {
    if (axes->size() != order.size()) fail<ShapeError>("perm does not suit shape {}", x.shape());
    resolve_axes(*axes, x.shape());
    std::ranges::transform(*axes, order.begin(), [&](std::int64_t axis) { return x.axis(axis); });
  }
  return {{x.value, order}};
}

/// Either of two sizes that are paired may be 1.
Outputs expanded(const Site& site) {
  const Value x = site.plain(0);
  const Sizes own = site.sizes_of_axes(0);
  Sizes sizes = site.sizes(1);
  if (sizes.size() < own.size()) sizes.insert(sizes.begin(), own.size() - sizes.size(), 1);
  for (int axis = -x.shape().rank(); axis < 0; ++axis) {
    Size& size = sizes.end()[axis];
    const Size& given = own.end()[axis];
    if (size.known() == 1 || (given.known() && size.known() == given.known())) {
      size = Size(x, axis);
    } else if (!size.known() && given.known() != 1) {
      size = given.known() ? given : maximum(size, given);
    }
  }
  return {broadcast_to(x, sizes)};
}

constexpr auto kShapeOps = std::to_array<OpImport>({
    {"Constant", constant},
    {"ConstantOfShape", filled},
    {"Expand", expanded, 1},
    {"Flatten", flattened, 1},
    {"Range", range},
    {"Reshape", reshaped, 1},
    {"Shape", shape_of},
    {"Size", size_of_all},
    {"Squeeze", squeezed, 1},
    {"Transpose", transposed, 1},
    {"Unsqueeze", unsqueezed, 1},
});

}  // namespace

std::span<const OpImport> shape_ops() { return kShapeOps; }

}  // namespace covey::onnx
