#include "covey/ops.h"
#include "sweep/config/layer_keys.h"

namespace covey::config {
namespace {

Size2d read_size(Section& layer, std::string_view key, Item fallback, const Bounds& bounds) {
  const Item& item = layer.with_default(key, std::move(fallback));
  const auto* pair = item.as<Array>();
  if (pair == nullptr) return layer.integer_of(item, key, bounds);
  if (pair->size() != 2) layer.refuse(item, key, "a number or [height, width]");
  return {layer.integer_of((*pair)[0], key, bounds), layer.integer_of((*pair)[1], key, bounds)};
}

Padding read_padding(Section& layer, const std::string& fallback) {
  const Item& item = layer.with_default("padding", {fallback});
  if (item.as<std::string>() != nullptr) return layer.choice("padding", nn::kPaddings, fallback);
  const Array cells = item.as<Array>() != nullptr ? *item.as<Array>() : Array{item, item};
  const auto cell = [&](std::size_t index) {
    return layer.integer_of(cells[index], "padding", kCountOrZero);
  };
  if (cells.size() == 2) return {cell(0), cell(1)};
  if (cells.size() == 4) return {cell(0), cell(1), cell(2), cell(3)};
  layer.refuse(item, "padding",
               R"("same", "valid", a number, [height, width] or [top, bottom, left, right])");
}

template <bool Transposed>
LayerFunction read_convolution(Section& layer, const DataSizes& sizes) {
  nn::Conv2dOptions options{.filters = read_width(layer, "filters", sizes)};
  options.kernel = read_size(layer, "kernel", {options.kernel.height}, kCount);
  options.stride = read_size(layer, "stride", {options.stride.height}, kCount);
  options.padding = read_padding(layer, "same");
  options.dilation = read_size(layer, "dilation", {options.dilation.height}, kCount);
  options.groups = layer.integer("groups", options.groups, kCount);
  if (Transposed)
    options.output_padding =
        read_size(layer, "output_padding", {options.output_padding.height}, kCountOrZero);
  read_weights(layer, options);
  return [options](const Scope& scope, const Value& x, Flow&) {
    const Value images = x.shape().rank() == 3 ? expand_dims(x, -1) : x;
    return (Transposed ? nn::conv2d_transpose : nn::conv2d)(scope, images, options);
  };
}

template <auto Layer>
LayerFunction read_pooling(Section& layer, const DataSizes&) {
  PoolingOptions options;
  options.kernel = read_size(layer, "kernel", {options.kernel.height}, kCount);
  options.stride = read_size(layer, "stride", *layer.optional("kernel"), kCount);
  options.padding = read_padding(layer, "valid");
  return with_options<Layer>(options);
}

}  // namespace

LayerFunction read_conv2d(Section& layer, const DataSizes& sizes) {
  return read_convolution<false>(layer, sizes);
}

LayerFunction read_conv2d_transpose(Section& layer, const DataSizes& sizes) {
  return read_convolution<true>(layer, sizes);
}

LayerFunction read_max_pool(Section& layer, const DataSizes& sizes) {
  return read_pooling<nn::max_pool>(layer, sizes);
}

LayerFunction read_average_pool(Section& layer, const DataSizes& sizes) {
  return read_pooling<nn::average_pool>(layer, sizes);
}

}  // namespace covey::config
