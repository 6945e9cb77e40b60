// ONNX's products and windows.

#include <algorithm>
#include <array>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/integers.h"
#include "graph/graph_state.h"
#include "graph/ops/rules.h"
#include "graph/ops/window.h"
#include "models/onnx/fixed_batch.h"
#include "models/onnx/number_types.h"
#include "nn/lora.h"

namespace covey::onnx {
namespace {

Value times_matrix(const Site& site, const Value& a, const Value& b) {
  const bool is_row = a.shape().rank() == 1;
  const bool is_column = b.shape().rank() == 1;
  Value y = matmul(is_row ? expand_dims(a, 0) : a, is_column ? expand_dims(b, 1) : b);
  if (!is_row) y = nn::adapted(site.build().scope, y, a, b, site.node().name);
  if (is_row) y = squeeze(y, -2);
  return is_column ? squeeze(y, -1) : y;
}

Outputs product(const Site& site) {
  // The axes before the matrices' broadcast.
  const auto factor = [&](std::size_t input) {
    const Shape other = site.shape(1 - input);
    const bool has_samples_before = other.rank() > 2 && other.slice(other.rank() - 2).is_known();
    return site.build().opened && has_samples_before && site.shape(input).rank() > 2
               ? beside_open_batch(site, input, 1 - input, false).plain()
               : site.plain(input);
  };
  const Value a = factor(0);
  return {times_matrix(site, a, factor(1))};
}

Outputs sum_of_products(const Site& site) {
  std::vector<Value> operands;
  for (std::size_t input = 0; input < site.count(); ++input) operands.push_back(site.plain(input));
  const std::string equation = site.get<std::string>("equation", "");
  const Value result = einsum(equation, operands);
  if (result.dtype() == DType::f32) return {result};
  for (Value& operand : operands) operand = cast(operand, DType::f32);
  return {in_integer_type(site, result, einsum(equation, operands))};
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
  const Value y = times("alpha", times_matrix(site, a, factor(1, "transB")));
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
  const DType dtype = sliding.images().dtype();
  Value x = dtype == DType::u8 ? cast(sliding.images(), DType::f32) : sliding.images();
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
  return sliding.finish(cast(
      Pool(x, {kernel, stride, {top, bottom + extra.height, left, right + extra.width}}), dtype));
}

constexpr auto kLayerOps = std::to_array<OpImport>({
    {"AveragePool", pooling<average_pool>},
    {"Conv", convolution<Op::conv2d>},
    {"ConvTranspose", convolution<Op::conv2d_transpose>},
    {"Einsum", sum_of_products},
    {"Gemm", gemm},
    {"MatMul", product},
    {"MaxPool", pooling<max_pool>},
});

}  // namespace

std::span<const OpImport> layer_ops() { return kLayerOps; }

}  // namespace covey::onnx
