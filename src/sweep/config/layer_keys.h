#pragma once

// What the readers of layers share.

#include "nn/layer.h"
#include "sweep/config/layers.h"
#include "sweep/config/section.h"

namespace covey::config {

/// What goes from layer to layer beside the value.
struct Flow {
  /// That of the whole list.
  Scope root;
  /// Of each row, while the value has a time axis that is padded.
  Value lengths = {};
};

using LayerFunction = std::function<Value(const Scope& scope, const Value& x, Flow& flow)>;
using LayerReader = LayerFunction (*)(Section& layer, const DataSizes& sizes);

template <auto Layer, class... Options>
LayerFunction with_options(const Options&... options) {
  return [=](const Scope& scope, const Value& x, Flow&) { return Layer(scope, x, options...); };
}

Initializer read_initializer(Section& layer, const std::string& key, const std::string& fallback);
Activation read_activation(Section& layer, const std::string& fallback = "none");

/// A number, or "outputs".
std::int64_t read_width(Section& layer, std::string_view key, const DataSizes& sizes);

/// The options that dense layers and convolutions share.
template <class Options>
void read_weights(Section& layer, Options& options) {
  options.activation = read_activation(layer);
  options.bias = layer.flag("bias", std::get<bool>(options.bias));
  options.weight_initializer = read_initializer(layer, "weight_initializer", "glorot_uniform");
  options.bias_initializer = read_initializer(layer, "bias_initializer", "zeros");
}

/// In image_layers.cpp.
LayerFunction read_conv2d(Section& layer, const DataSizes& sizes);
LayerFunction read_conv2d_transpose(Section& layer, const DataSizes& sizes);
LayerFunction read_max_pool(Section& layer, const DataSizes& sizes);
LayerFunction read_average_pool(Section& layer, const DataSizes& sizes);

/// In sequence_layers.cpp.
LayerFunction read_embedding(Section& layer, const DataSizes& sizes);
LayerFunction read_mask_zero(Section& layer, const DataSizes& sizes);
LayerFunction read_tied_dense(Section& layer, const DataSizes& sizes);
LayerFunction read_rnn(Section& layer, const DataSizes& sizes);
LayerFunction read_lstm(Section& layer, const DataSizes& sizes);
LayerFunction read_gru(Section& layer, const DataSizes& sizes);
LayerFunction read_conv1d(Section& layer, const DataSizes& sizes);
LayerFunction read_attention(Section& layer, const DataSizes& sizes);
LayerFunction read_transformer(Section& layer, const DataSizes& sizes);

}  // namespace covey::config
