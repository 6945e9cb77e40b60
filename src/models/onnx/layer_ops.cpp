// ONNX's products, windows, normalisations and reductions.

#include <algorithm>
#include <array>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/integers.h"
#include "covey/nn/layers.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "graph/ops/window.h"
#include "models/onnx/site.h"

namespace covey::onnx {
namespace {

Value product_of(const Value& a, const Value& b) {
  const bool is_row = a.shape().rank() == 1;
  const bool is_column = b.shape().rank() == 1;
  Value y = matmul(is_row ? expand_dims(a, 0) : a, is_column ? expand_dims(b, 1) : b);
  if (is_row) y = squeeze(y, -2);
  return is_column ? squeeze(y, -1) : y;
}

Outputs product(const Site& site) {
  const Value a = site.plain(0);
  return {product_of(a, site.plain(1))};
}

Outputs gemm(const Site& site) {
  const auto factor = [&](std::size_t input, std::string_view attribute) {
    Axes order = plain_order(site.shape(input).rank());
    if (site.integer(attribute, 0) != 0 && order.size() > 1)
      std::swap(order.end()[-1], order.end()[-2]);
    return site.weight(input, order);
  };
  const auto times = [&](std::string_view attribute, const Value& x) {
    return site.number(attribute, 1) == 1 ? x : x * site.number(attribute, 1);
  };
  const Value a = factor(0, "transA");
  const Value y = times("alpha", product_of(a, factor(1, "transB")));
  return {site.has(2) && site.number("beta", 1) != 0 ? y + times("beta", site.plain(2)) : y};
}

/// A window over one axis or two, the first as over images that are one row high.
class Sliding {
 public:
  explicit Sliding(const Site& site) : site_(site), rank_(site.shape(0).rank()) {
    if (rank_ != 3 && rank_ != 4) refuse(fmt::format("a window over shape {}", site.shape(0)));
    images_ = site.laid(0).in_order(channels_last(rank_));
    if (rank_ == 3) images_ = expand_dims(images_, 1);
  }

  const Value& images() const { return images_; }

  Value weight() const {
    return rank_ == 3 ? expand_dims(site_.weight(1, {2, 1, 0}), 0) : site_.weight(1, {3, 2, 0, 1});
  }

  /// The numbers of an attribute for the height and the width, from the `half`th on.
  Size2d sizes(std::string_view attribute, std::int64_t usual, int half = 0, int halves = 1) const {
    const int axes = rank_ - 2;
    const Integers all = site_.get(attribute, Integers(axes * halves, usual));
    if (std::ssize(all) != axes * halves) fail<DataError>("{} has the wrong length", attribute);
    for (const std::int64_t size : all)
      Bounds{static_cast<double>(usual), 1e6}.check(attribute, size);
    return {axes == 1 ? usual : all[half * axes], all[half * axes + axes - 1]};
  }

  /// Top, bottom, left and right.
  std::array<std::int64_t, 4> padding(Size2d kernel) const {
    const std::string automatic = site_.get<std::string>("auto_pad", "NOTSET");
    const Size2d before = sizes("pads", 0, 0, 2);
    const Size2d after = sizes("pads", 0, 1, 2);
    if (!automatic.starts_with("SAME"))
      return {before.height, after.height, before.width, after.width};
    if (!images_.shape().slice(1).is_known()) refuse("auto_pad over an open size");
    const auto [rows, columns] = resolve_window(
        window_attributes(sizes("strides", 1), Padding::same(), sizes("dilations", 1)),
        images_.shape(), kernel);
    if (automatic == "SAME_UPPER") return {rows.before, rows.after, columns.before, columns.after};
    return {rows.after, rows.before, columns.after, columns.before};
  }

  Outputs finish(Value y, bool has_bias = false) const {
    if (has_bias && site_.has(2)) y = y + site_.plain(2);
    return {{rank_ == 3 ? squeeze(y, 1) : y, channels_last(rank_)}};
  }

 private:
  const Site& site_;
  int rank_;
  Value images_;
};

template <Op Kind>
Outputs convolution(const Site& site) {
  const Sliding sliding(site);
  const Value weight = sliding.weight();
  const auto [top, bottom, left, right] = sliding.padding({weight.shape()[0], weight.shape()[1]});
  Attributes attributes = window_attributes(sliding.sizes("strides", 1), {top, bottom, left, right},
                                            sliding.sizes("dilations", 1));
  attributes.set("groups", {site.integer("group", 1)});
  if (Kind == Op::conv2d_transpose) {
    if (site.find<Integers>("output_shape") != nullptr ||
        site.get<std::string>("auto_pad", "").starts_with("SAME")) {
      refuse("padding that follows from the size of the output");
    }
    const Size2d extra = sliding.sizes("output_padding", 0);
    attributes.set("output_padding", {extra.height, extra.width});
  }
  return sliding.finish(add_op(Kind, {sliding.images(), weight}, attributes), true);
}

/// The cells to add at the end for a last window that starts within the image or before it.
std::int64_t cells_for_ceiling(std::int64_t size, std::int64_t before, std::int64_t after,
                               std::int64_t kernel, std::int64_t stride) {
  if (size == kAny) refuse("ceil_mode over an open size");
  const std::int64_t last =
      round_up(std::max<std::int64_t>(before + size + after - kernel, 0), stride);
  return last >= before + size ? 0 : last + kernel - (before + size + after);
}

template <auto Pool>
Outputs pooling(const Site& site) {
  const Sliding sliding(site);
  const Size2d kernel = sliding.sizes("kernel_shape", 1);
  const Size2d stride = sliding.sizes("strides", 1);
  if (const Size2d gaps = sliding.sizes("dilations", 1); gaps.height * gaps.width != 1)
    refuse("a dilated pooling");
  Value x = sliding.images();
  auto [top, bottom, left, right] = sliding.padding(kernel);
  Size2d extra = 0;
  if (site.integer("ceil_mode", 0) != 0) {
    extra = {cells_for_ceiling(x.shape()[1], top, bottom, kernel.height, stride.height),
             cells_for_ceiling(x.shape()[2], left, right, kernel.width, stride.width)};
  }
  if (site.integer("count_include_pad", 0) != 0 && top + bottom + left + right > 0) {
    x = pad(x, {{0, 0}, {top, bottom}, {left, right}, {0, 0}});
    top = bottom = left = right = 0;
  }
  return sliding.finish(
      Pool(x, {kernel, stride, {top, bottom + extra.height, left, right + extra.width}}));
}

/// Also of booleans, and of nothing, which gives the opposite end of the type's range.
template <bool Largest>
Value extremum(const Value& x, const Axes& axes, bool keep_dims) {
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
  return cast((Largest ? max : min)(numbers, axes, keep_dims), x.dtype());
}

template <auto Reduce>
Laid reduced(const Site& site, const Integers& axes, bool keeps_axes) {
  const Laid x = site.laid(0);
  Axes own;
  for (const std::int64_t axis : resolve_axes(axes, x.shape())) own.push_back(site.along(x, axis));
  Laid kept(Reduce(x.value, own, true), x.order);
  if (keeps_axes) return kept;
  return without_axes(kept.plain(), resolve_axes(axes, x.shape()));
}

template <auto Reduce>
Outputs reduction(const Site& site) {
  const Integers axes = site.integers("axes", 1).value_or(Integers());
  if (axes.empty() && site.integer("noop_with_empty_axes", 0) != 0) return {site.laid(0)};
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
  if (site.integer("select_last_index", 0) != 0) refuse("select_last_index");
  const Value x = site.plain(0);
  const int axis = site.along(x, site.integer("axis", 0));
  return {site.integer("keepdims", 1) != 0 ? expand_dims(Find(x, axis), axis) : Find(x, axis)};
}

/// Before opset 13 it is over all axes from `axis` on.
template <auto Function>
Outputs softmax_of(const Site& site) {
  const Laid x = site.laid(0);
  if (site.opset() >= 13)
    return {{Function(x.value, site.along(x, site.integer("axis", -1))), x.order}};
  const Value plain = x.plain();
  const Value matrix = as_matrix(plain, site.integer("axis", 1));
  return {reshape(Function(matrix, site.along(matrix, 1)), plain.shape())};
}

/// With four weights it is a layer of Covey's, which trains as those do.
Outputs batch_normalization(const Site& site) {
  if (site.integer("training_mode", 0) != 0) refuse("training_mode");
  const Build& build = site.build();
  const Axes order = channels_last(site.shape(0).rank());
  const Value x = site.laid(0).in_order(order);
  const double epsilon = site.number("epsilon", 1e-5F);
  NamedTensors weights;
  for (const char* name : {"gamma", "beta", "moving_mean", "moving_variance"}) {
    if (!build.network.is_weight(site.name(weights.size() + 1))) {
      const Value scale = site.plain(1) / sqrt(site.plain(4) + epsilon);
      const Value centred = x - site.plain(3);
      return {{centred * scale + site.plain(2), order}};
    }
    weights.emplace(name, site.known(weights.size() + 1));
  }
  const Scope scope = build.scope / build.network.path_of(site.node().outputs[0]);
  return {{nn::batch_norm(GraphState::starting_from(scope, weights), x,
                          {.decay = site.number("momentum", 0.9F), .epsilon = epsilon}),
           order}};
}

Outputs layer_normalization(const Site& site) {
  const Value x = site.plain(0);
  Axes axes = plain_order(x.shape().rank());
  axes.erase(axes.begin(), axes.begin() + resolve_axis(site.integer("axis", -1), x.shape()));
  for (const int axis : axes) site.along(x, axis);
  const Value centre = mean(x, axes, true);
  const Value inverse =
      1 / sqrt(mean(square(x - centre), axes, true) + site.number("epsilon", 1e-5F));
  const Value normal = (x - centre) * inverse;
  const Value y = normal * site.plain(1);
  return {site.has(2) ? y + site.plain(2) : y, centre, inverse};
}

constexpr auto kLayerOps = std::to_array<OpImport>({
    {"ArgMax", position<argmax>},
    {"ArgMin", position<argmin>},
    {"AveragePool", pooling<average_pool>},
    {"BatchNormalization", batch_normalization},
    {"Conv", convolution<Op::conv2d>},
    {"ConvTranspose", convolution<Op::conv2d_transpose>},
    {"Gemm", gemm},
    {"GlobalAveragePool", global_pooling<mean>},
    {"GlobalMaxPool", global_pooling<max>},
    {"LayerNormalization", layer_normalization},
    {"LogSoftmax", softmax_of<log_softmax>},
    {"MatMul", product},
    {"MaxPool", pooling<max_pool>},
    {"ReduceMax", reduction<extremum<true>>},
    {"ReduceMean", reduction<mean>},
    {"ReduceMin", reduction<extremum<false>>},
    {"ReduceSum", reduction<sum>},
    {"Softmax", softmax_of<softmax>},
});

}  // namespace

std::span<const OpImport> layer_ops() { return kLayerOps; }

}  // namespace covey::onnx
