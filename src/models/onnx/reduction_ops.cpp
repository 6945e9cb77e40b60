// ONNX's ops that reduce some axes, or add up along one.

#include <array>
#include <limits>

#include "base/axis.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "models/onnx/number_types.h"

namespace covey::onnx {
namespace {

/// `function` of floats; or of integers, with a check that they do not overflow.
Value exactly(const Site& site, const Value& x, const auto& function) {
  if (x.dtype() == DType::f32) return function(x);
  const Value result = function(as_countable(x));
  return in_integer_type(site, result, function(cast(x, DType::f32)));
}

// These keep the axes that they reduce.

Value total(const Site& site, const Value& x, const Axes& axes) {
  return exactly(site, x, [&](const Value& each) { return sum(each, axes, true); });
}

Value total_magnitude(const Site& site, const Value& x, const Axes& axes) {
  return exactly(site, x, [&](const Value& each) { return sum(abs(each), axes, true); });
}

Value total_square(const Site& site, const Value& x, const Axes& axes) {
  return exactly(site, x, [&](const Value& each) { return sum(square(each), axes, true); });
}

Value mean_of(const Site& site, const Value& x, const Axes& axes) {
  if (x.dtype() == DType::f32) return mean(x, axes, true);
  const Value count = cast(element_count(x, axes), DType::i32);
  return cast(truncated_quotient(as_countable(total(site, x, axes)), count), x.dtype());
}

Value euclidean_length(const Site&, const Value& x, const Axes& axes) {
  return root_of_squares(sum(square(x), axes, true));
}

Value log_of_total(const Site&, const Value& x, const Axes& axes) {
  return x.shape().size() == 0 ? log(sum(x, axes, true)) : logsumexp(x, axes, true);
}

/// Multiplies halves with each other, which has the right gradient also where an element is 0.
Value total_product(const Site& site, const Value& given, const Axes& axes) {
  return exactly(site, given, [&](Value x) {
    for (const int axis : axes) {
      if (x.shape()[axis] == kAny) refuse("a product along an open axis");
      std::vector<std::pair<std::int64_t, std::int64_t>> widths(x.shape().rank());
      widths[axis].second = 1;
      while (x.shape()[axis] != 1) {
        if (x.shape()[axis] % 2 == 1 || x.shape()[axis] == 0) x = pad(x, widths, 1);
        if (x.shape()[axis] == 1) break;
        const std::vector<Value> halves = split(x, 2, axis);
        x = halves[0] * halves[1];
      }
    }
    return x;
  });
}

/// Also of booleans, and of nothing, which gives the opposite end of the type's range.
template <bool Largest>
Value extremum(const Site&, const Value& x, const Axes& axes) {
  const bool is_flag = x.dtype() == DType::boolean;
  Value numbers = is_flag ? cast(x, DType::i32) : x;
  if (x.shape().size() == 0) {
    using Range = std::numeric_limits<std::int32_t>;
    double end = Largest ? Range::min() : Range::max();
    if (x.dtype() == DType::f32) end *= std::numeric_limits<double>::infinity();
    std::vector<std::pair<std::int64_t, std::int64_t>> widths(x.shape().rank());
    for (const std::int64_t axis : resolve_axes(as_list(axes), x.shape())) widths[axis].second = 1;
    numbers = pad(numbers, widths, is_flag ? static_cast<double>(!Largest) : end);
  }
  return cast((Largest ? max : min)(numbers, axes, true), x.dtype());
}

template <auto Reduce>
Laid reduced(const Site& site, const Integers& axes, bool keeps_axes) {
  const Laid x = site.laid(0);
  Axes own;
  for (const std::int64_t axis : resolve_axes(axes, x.shape())) own.push_back(site.along(x, axis));
  if (own.empty())
    return {reshape(Reduce(site, expand_dims(x.value, 0), {0}), x.value.shape()), x.order};
  Laid kept(Reduce(site, x.value, own), x.order);
  if (keeps_axes) return kept;
  return without_axes(kept.plain(), resolve_axes(axes, x.shape()));
}

template <auto Reduce>
Outputs reduction(const Site& site) {
  const Integers axes = site.integers("axes", 1).value_or(Integers());
  if (axes.empty() && site.integer("noop_with_empty_axes", 0) != 0) {
    const Laid x = site.laid(0);
    return {{squeeze(Reduce(site, expand_dims(x.value, 0), {0}), 0), x.order}};
  }
  return {reduced<Reduce>(site, axes, site.integer("keepdims", 1) != 0)};
}

template <auto Reduce>
Outputs global_pooling(const Site& site) {
  Integers axes = as_list(plain_order(site.shape(0).rank()));
  if (axes.size() < 3) fail<ShapeError>("takes images, but was given shape {}", site.shape(0));
  axes.erase(axes.begin(), axes.begin() + 2);
  return {reduced<Reduce>(site, axes, true)};
}

template <auto Find>
Outputs position(const Site& site) {
  const Value x = site.plain(0);
  const int axis = site.along(x, site.integer("axis", 0));
  const Value found = site.integer("select_last_index", 0) != 0
                          ? Operand(Size(x, axis) - 1) - Find(flip(x, {axis}), axis)
                          : Find(x, axis);
  return {site.integer("keepdims", 1) != 0 ? expand_dims(found, axis) : found};
}

Outputs running_total(const Site& site) {
  const Laid x = site.laid(0);
  require_shape("the axis", {site.shape(1).size()}, {1});
  const int axis = site.along(x, site.integers(1)[0]);
  const bool reverse = site.integer("reverse", 0) != 0;
  Value sums =
      exactly(site, x.value, [&](const Value& each) { return running_sum(each, axis, reverse); });
  if (site.integer("exclusive", 0) != 0) {
    std::vector<std::pair<std::int64_t, std::int64_t>> widths(x.order.size());
    (reverse ? widths[axis].second : widths[axis].first) = 1;
    sums = slice(pad(sums, widths), axis, reverse ? 1 : 0, reverse ? kEnd : -1);
  }
  return {{sums, x.order}};
}

constexpr auto kReductionOps = std::to_array<OpImport>({
    {"ArgMax", position<argmax>},
    {"ArgMin", position<argmin>},
    {"CumSum", running_total},
    {"GlobalAveragePool", global_pooling<mean_of>},
    {"GlobalMaxPool", global_pooling<extremum<true>>},
    {"ReduceL1", reduction<total_magnitude>},
    {"ReduceL2", reduction<euclidean_length>},
    {"ReduceLogSumExp", reduction<log_of_total>},
    {"ReduceMax", reduction<extremum<true>>},
    {"ReduceMean", reduction<mean_of>},
    {"ReduceMin", reduction<extremum<false>>},
    {"ReduceProd", reduction<total_product>},
    {"ReduceSum", reduction<total>},
    {"ReduceSumSquare", reduction<total_square>},
});

}  // namespace

std::span<const OpImport> reduction_ops() { return kReductionOps; }

}  // namespace covey::onnx
