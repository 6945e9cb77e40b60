// The types of layer that a config knows.

#include <numeric>

#include "base/axis.h"
#include "config/layers.h"
#include "config/option_reader.h"
#include "covey/ops.h"

namespace covey::config {
namespace {

/// `options`, with what only the data and the layers before can tell.
template <class Options>
Options in_flow(Options options, const Flow& flow) {
  for_each_option(options, [&]<class Row>(const Row&, [[maybe_unused]] auto& value) {
    if constexpr (Row::has(kWidth)) {
      if (value == kOutputs) value = flow.sizes.outputs();
    }
  });
  if constexpr (requires { options.lengths; }) options.lengths = flow.lengths;
  return options;
}

Value output_of(const Value& output) { return output; }
Value output_of(const nn::RecurrentResult& result) { return result.output; }

template <unsigned Without, class Result, class Options>
LayerFunction read_for(Result (*build)(const Scope&, const Value&, const Options&),
                       Section& layer) {
  Options options;
  read_options<Without>(layer, options);
  return [=](const Scope& scope, const Value& x, Flow& flow) {
    return output_of(build(scope, x, in_flow(options, flow)));
  };
}

/// A layer whose keys are its options. If it `IsThatOne`, it takes those of `kOfOneLayer` too.
template <auto Build, bool IsThatOne = false>
LayerFunction read_plain(Section& layer) {
  return read_for<(IsThatOne ? 0 : kOfOneLayer.kBits)>(Build, layer);
}

template <auto Build>
LayerFunction read_with_lengths(Section&) {
  return
      [](const Scope& scope, const Value& x, Flow& flow) { return Build(scope, x, flow.lengths); };
}

template <auto OfImages, auto OfSteps>
LayerFunction read_global_pooling(Section&) {
  return [](const Scope& scope, const Value& x, Flow& flow) {
    return x.shape().rank() == 3 ? OfSteps(scope, x, flow.lengths) : OfImages(scope, x);
  };
}

/// Grey images may come without their axis of channels.
template <auto Build>
Value with_channels(const Scope& scope, const Value& x, const nn::Conv2dOptions& options) {
  return Build(scope, x.shape().rank() == 3 ? expand_dims(x, -1) : x, options);
}

template <auto Build>
LayerFunction read_pooling(Section& layer) {
  LayerFunction build = read_plain<Build>(layer);
  layer.with_default("stride", *layer.optional("kernel"));
  return build;
}

template <auto Build>
LayerFunction read_keyless_layer(Section&) {
  return [](const Scope& scope, const Value& x, Flow&) { return Build(scope, x); };
}

LayerFunction read_embed_categories(Section& layer) {
  nn::CategoryOptions options;
  read_options(layer, options);
  return [=](const Scope& scope, const Value& x, Flow& flow) {
    return nn::embed_categories(scope, x, flow.sizes.categories, options);
  };
}

LayerFunction read_activation(Section& layer) {
  Activation activation = Activation::none;
  if (Item* item = layer.required("activation"))
    ValueReader{layer, "activation", kFinite, *item}.read(activation);
  return [=](const Scope& scope, const Value& x, Flow&) {
    return nn::activation(scope, x, activation);
  };
}

LayerFunction read_reshape(Section& layer) {
  std::vector<std::int64_t> axes;
  if (Item* shape = layer.required("shape")) {
    for (const Item& size : layer.array_of(*shape, "shape"))
      axes.push_back(layer.integer_of(size, "shape", {kAny, kCount.high}));
  }
  return [shape = at_place(layer.origin(), [&] { return Shape(axes); })](
             const Scope& scope, const Value& x, Flow&) { return nn::reshape(scope, x, shape); };
}

LayerFunction read_residual(Section& layer) {
  std::vector<Layer> body;
  if (Item* item = layer.required("layers")) body = read_layers(*item);
  std::vector<Layer> shortcut;
  if (Item* item = layer.optional("shortcut")) shortcut = read_layers(*item);
  nn::ResidualOptions options;
  read_options(layer, options);
  return [=](const Scope& scope, const Value& x, Flow& flow) {
    const auto run = [](const std::vector<Layer>& list, Flow& own) {
      return [&](const Scope& inner, Value value) {
        for (const Layer& each : list) value = each(inner, value, own);
        return value;
      };
    };
    Flow aside = flow;
    nn::ResidualOptions with_shortcut = options;
    with_shortcut.shortcut = run(shortcut, aside);
    // The names of its own layers mean nothing outside it.
    const auto outer = flow.outputs;
    Value y = nn::residual(scope, x, run(body, flow), with_shortcut);
    flow.outputs = outer;
    return y;
  };
}

/// A skip connection, which puts the value together with the outputs of earlier layers.
template <bool Adds>
LayerFunction read_skip(Section& layer) {
  std::vector<std::string> names;
  if (Item* item = layer.required("with")) ValueReader{layer, "with", kFinite, *item}.read(names);
  return [names](const Scope& scope, const Value& x, Flow& flow) {
    return nn::layer(scope, Adds ? "add" : "concat", [&] {
      std::vector<Value> parts = {x};
      for (const std::string& name : names) {
        const Value& other = parts.emplace_back(flow.output_of(name));
        if (!compatible(other.shape(), Adds ? x.shape() : x.shape().with(-1, kAny))) {
          fail<ShapeError>(
              "{} has shape {}, which does not go with {}{}", name, other.shape(), x.shape(),
              x.shape().rank() == 4
                  ? fmt::format("; an upsample with like = \"{}\" gives its height and width", name)
                  : "");
        }
      }
      return Adds ? std::accumulate(parts.begin() + 1, parts.end(), x, add) : concat(parts, -1);
    });
  };
}

LayerFunction read_upsample(Section& layer) {
  nn::UpsampleOptions options;
  const Item* item = layer.optional("like");
  const std::string like = item != nullptr ? layer.text_of(*item, "like") : "";
  read_options(layer, options);
  return [=](const Scope& scope, const Value& x, Flow& flow) {
    nn::UpsampleOptions own = options;
    if (!like.empty()) own.like = flow.output_of(like);
    return nn::upsample(scope, x, own);
  };
}

LayerFunction read_embedding(Section& layer) {
  nn::EmbeddingOptions options;
  read_options(layer, options);
  const bool masks = layer.flag("mask_zero", true);
  return [=](const Scope& scope, const Value& ids, Flow& flow) {
    nn::EmbeddingOptions own = options;
    own.size = flow.sizes.ids(own.size > 0 ? std::optional(own.size) : std::nullopt);
    if (!masks && !ids.shape().slice(1).is_known())
      fail<ArgumentError>("texts are padded to fit their batch, so mask_zero must stay true");
    if (masks && ids.shape().rank() == 2) flow.lengths = sequence_length(ids);
    return nn::embedding(scope, ids, own);
  };
}

LayerFunction read_mask_zero(Section&) {
  return [](const Scope&, const Value& x, Flow& flow) {
    flow.lengths = sequence_length(x);
    return x;
  };
}

LayerFunction read_tied_dense(Section& layer) {
  return [name = layer.text("embedding", std::nullopt)](const Scope& scope, const Value& x,
                                                        Flow& flow) {
    return nn::tied_dense(scope, x, flow.root / name);
  };
}

LayerFunction read_conv1d(Section& layer) {
  nn::Conv1dOptions options;
  read_options(layer, options);
  return [options](const Scope& scope, Value x, Flow& flow) {
    const nn::Conv1dOptions own = in_flow(options, flow);
    if (flow.lengths.empty()) return nn::conv1d(scope, x, own);
    // A batch of short texts may have fewer steps than the window.
    if (own.padding == nn::Padding1d::valid && x.shape()[1] == kAny)
      x = pad(x, {{0, 0}, {0, (own.kernel - 1) * own.dilation}, {0, 0}});
    flow.lengths = nn::conv1d_lengths(own);
    return nn::conv1d(scope, x, own);
  };
}

constexpr auto kLayerTypes =
    std::to_array<std::pair<std::string_view, LayerFunction (*)(Section&)>>({
        {"dense", read_plain<nn::dense>},
        {"conv2d", read_plain<with_channels<nn::conv2d>>},
        {"conv2d_transpose", read_plain<with_channels<nn::conv2d_transpose>, true>},
        {"max_pool", read_pooling<nn::max_pool>},
        {"average_pool", read_pooling<nn::average_pool>},
        {"global_max_pool", read_global_pooling<nn::global_max_pool, nn::masked_max_pool>},
        {"global_average_pool",
         read_global_pooling<nn::global_average_pool, nn::masked_average_pool>},
        {"flatten", read_keyless_layer<nn::flatten>},
        {"reshape", read_reshape},
        {"activation", read_activation},
        {"batch_norm", read_plain<nn::batch_norm>},
        {"dropout", read_plain<nn::dropout>},
        {"gaussian_noise", read_plain<nn::gaussian_noise>},
        {"residual", read_residual},
        {"layer_norm", read_plain<nn::layer_norm>},
        {"embedding", read_embedding},
        {"mask_zero", read_mask_zero},
        {"tied_dense", read_tied_dense},
        {"rnn", read_plain<nn::rnn, true>},
        {"lstm", read_plain<nn::lstm>},
        {"gru", read_plain<nn::gru>},
        {"conv1d", read_conv1d},
        {"masked_average_pool", read_with_lengths<nn::masked_average_pool>},
        {"masked_max_pool", read_with_lengths<nn::masked_max_pool>},
        {"positional_encoding", read_with_lengths<nn::positional_encoding>},
        {"attention", read_plain<nn::attention>},
        {"transformer", read_plain<nn::transformer>},
        {"feature_scale", read_keyless_layer<nn::feature_scale>},
        {"embed_categories", read_embed_categories},
        {"group_norm", read_plain<nn::group_norm>},
        {"instance_norm", read_plain<nn::instance_norm>},
        {"rms_norm", read_plain<nn::rms_norm>},
        {"upsample", read_upsample},
        {"concat", read_skip<false>},
        {"add", read_skip<true>},
    });

}  // namespace

LayerFunction read_layer_of_type(Section& layer) {
  return layer.choice("type", kLayerTypes, "")(layer);
}

}  // namespace covey::config
