#include "covey/ops.h"
#include "sweep/config/layer_keys.h"

namespace covey::config {
namespace {

template <auto Layer, class Options>
LayerFunction with_lengths(const Options& options) {
  return [options](const Scope& scope, const Value& x, Flow& flow) {
    Options own = options;
    own.lengths = flow.lengths;
    return Layer(scope, x, own);
  };
}

template <auto Layer>
Value output_of(const Scope& scope, const Value& x, const nn::RecurrentOptions& options) {
  return Layer(scope, x, options).output;
}

nn::RecurrentOptions read_recurrent(Section& layer, const DataSizes& sizes) {
  nn::RecurrentOptions options{.units = read_width(layer, "units", sizes)};
  options.layers = layer.integer("layers", options.layers, kCount);
  options.bidirectional = layer.flag("bidirectional", options.bidirectional);
  options.all_steps = layer.flag("all_steps", options.all_steps);
  options.dropout = layer.number("dropout", options.dropout, kZeroToBelowOne);
  options.weight_initializer = read_initializer(layer, "weight_initializer", "glorot_uniform");
  options.recurrent_initializer =
      read_initializer(layer, "recurrent_initializer", "glorot_uniform");
  options.bias_initializer = read_initializer(layer, "bias_initializer", "zeros");
  return options;
}

}  // namespace

LayerFunction read_embedding(Section& layer, const DataSizes& sizes) {
  std::optional<std::int64_t> given;
  if (const Item* size = layer.optional("size")) given = layer.integer_of(*size, "size", kCount);
  const nn::EmbeddingOptions options{at_place(layer.origin(), [&] { return sizes.ids(given); }),
                                     layer.integer("units", std::nullopt, kCount),
                                     read_initializer(layer, "weight_initializer", "uniform")};
  const bool masks = layer.flag("mask_zero", true);
  return [=](const Scope& scope, const Value& ids, Flow& flow) {
    if (!masks && !ids.shape().slice(1).is_known())
      fail<ArgumentError>("texts are padded to fit their batch, so mask_zero must stay true");
    if (masks && ids.shape().rank() == 2) flow.lengths = sequence_length(ids);
    return nn::embedding(scope, ids, options);
  };
}

LayerFunction read_mask_zero(Section&, const DataSizes&) {
  return [](const Scope&, const Value& x, Flow& flow) {
    flow.lengths = sequence_length(x);
    return x;
  };
}

LayerFunction read_tied_dense(Section& layer, const DataSizes&) {
  return [name = layer.text("embedding", std::nullopt)](const Scope& scope, const Value& x,
                                                        Flow& flow) {
    return nn::tied_dense(scope, x, flow.root / name);
  };
}

LayerFunction read_rnn(Section& layer, const DataSizes& sizes) {
  nn::RecurrentOptions options = read_recurrent(layer, sizes);
  options.activation = read_activation(layer, "tanh");
  return with_lengths<output_of<nn::rnn>>(options);
}

LayerFunction read_lstm(Section& layer, const DataSizes& sizes) {
  return with_lengths<output_of<nn::lstm>>(read_recurrent(layer, sizes));
}

LayerFunction read_gru(Section& layer, const DataSizes& sizes) {
  return with_lengths<output_of<nn::gru>>(read_recurrent(layer, sizes));
}

LayerFunction read_conv1d(Section& layer, const DataSizes& sizes) {
  nn::Conv1dOptions options{.filters = read_width(layer, "filters", sizes)};
  options.kernel = layer.integer("kernel", options.kernel, kCount);
  options.stride = layer.integer("stride", options.stride, kCount);
  options.padding = layer.choice("padding", nn::kPaddings1d, "same");
  options.dilation = layer.integer("dilation", options.dilation, kCount);
  options.groups = layer.integer("groups", options.groups, kCount);
  read_weights(layer, options);
  return [options](const Scope& scope, Value x, Flow& flow) {
    nn::Conv1dOptions own = options;
    own.lengths = flow.lengths;
    if (flow.lengths.empty()) return nn::conv1d(scope, x, own);
    // A batch of short texts may have fewer steps than the window.
    if (own.padding == nn::Padding1d::valid && x.shape()[1] == kAny)
      x = pad(x, {{0, 0}, {0, (own.kernel - 1) * own.dilation}, {0, 0}});
    flow.lengths = nn::conv1d_lengths(own);
    return nn::conv1d(scope, x, own);
  };
}

LayerFunction read_attention(Section& layer, const DataSizes&) {
  const nn::AttentionOptions usual;
  return with_lengths<nn::attention>(nn::AttentionOptions{
      layer.integer("heads", usual.heads, kCount), layer.flag("causal", usual.causal),
      layer.number("dropout", usual.dropout, kZeroToBelowOne)});
}

LayerFunction read_transformer(Section& layer, const DataSizes&) {
  const nn::TransformerOptions usual;
  return with_lengths<nn::transformer>(nn::TransformerOptions{
      layer.integer("heads", usual.heads, kCount),
      layer.integer("units", usual.units, kCountOrZero), read_activation(layer, "gelu"),
      layer.flag("causal", usual.causal), layer.number("dropout", usual.dropout, kZeroToBelowOne),
      layer.flag("norm_first", usual.norm_first)});
}

}  // namespace covey::config
