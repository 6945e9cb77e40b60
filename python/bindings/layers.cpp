#include "layers.h"

#include "nn/layer.h"

namespace covey::python {
namespace {

void bind_initializers(nb::module_& nn) {
  nn.def("zeros", nn::zeros, "An initializer of zeros.");
  nn.def("ones", nn::ones, "An initializer of ones.");
  nn.def("constant", nb::overload_cast<double>(nn::constant), "value"_a,
         "An initializer that fills a variable with one number.");
  nn.def(
      "constant", [](const ArrayLike& value) { return nn::constant(to_tensor(value)); }, "value"_a,
      "An initializer that copies an array of the variable's shape.");
  nn.def("uniform", nn::uniform, "low"_a = -0.05, "high"_a = 0.05,
         "An initializer of uniform numbers.");
  nn.def("normal", nn::normal, "deviation"_a = 0.05, "mean"_a = 0.0,
         "An initializer of normal numbers.");
  nn.def("truncated_normal", nn::truncated_normal, "deviation"_a = 0.05, "mean"_a = 0.0,
         "An initializer of normal numbers within two deviations.");
  nn.def("glorot_uniform", nn::glorot_uniform,
         "A uniform initializer with variance 2 / (fan_in + fan_out).");
  nn.def("glorot_normal", nn::glorot_normal,
         "A normal initializer with variance 2 / (fan_in + fan_out).");
  nn.def("he_uniform", nn::he_uniform, "A uniform initializer with variance 2 / fan_in.");
  nn.def("he_normal", nn::he_normal, "A normal initializer with variance 2 / fan_in.");
  nn.def("lecun_uniform", nn::lecun_uniform, "A uniform initializer with variance 1 / fan_in.");
  nn.def("lecun_normal", nn::lecun_normal, "A normal initializer with variance 1 / fan_in.");
}

/// Only the transposed convolution has an `OutputPadding`, and a keyword for it.
template <class... OutputPadding>
void bind_convolution(nb::module_& nn, const char* name, decltype(&nn::conv2d) layer,
                      const char* doc, const auto&... keyword) {
  nn.def(
      name,
      [layer](const Scope& scope, const Value& x, std::int64_t filters, const Numbers& kernel,
              const Numbers& stride, const PaddingLike& padding, const Numbers& dilation,
              std::int64_t groups, const ActivationLike& activation, const nn::Bias& bias,
              const Initializer& weight_initializer, const Initializer& bias_initializer,
              const std::optional<Value>& weight, const OutputPadding&... output_padding) {
        nn::Conv2dOptions options{filters,           to_size(kernel),
                                  to_size(stride),   to_padding(padding),
                                  to_size(dilation), groups};
        ((options.output_padding = to_size(output_padding)), ...);
        return layer(
            scope, x,
            with_weights(options, activation, bias, weight, weight_initializer, bias_initializer));
      },
      "scope"_a, "x"_a, "filters"_a = 0, "kernel"_a = nn::Conv2dOptions().kernel.height,
      nb::kw_only(), "stride"_a = 1, "padding"_a = "same", "dilation"_a = 1, "groups"_a = 1,
      "activation"_a = nb::none(), "bias"_a = true, "weight_initializer"_a = nb::none(),
      "bias_initializer"_a = nb::none(), "weight"_a = nb::none(), keyword..., doc);
}

void bind_weighted_layers(nb::module_& nn) {
  nn.def(
      "dense",
      [](const Scope& scope, const Value& x, std::int64_t units, const ActivationLike& activation,
         const nn::Bias& bias, const Initializer& weight_initializer,
         const Initializer& bias_initializer, const std::optional<Value>& weight) {
        return nn::dense(scope, x,
                         with_weights(nn::DenseOptions{units}, activation, bias, weight,
                                      weight_initializer, bias_initializer));
      },
      "scope"_a, "x"_a, "units"_a = 0, nb::kw_only(), "activation"_a = nb::none(), "bias"_a = true,
      "weight_initializer"_a = nb::none(), "bias_initializer"_a = nb::none(),
      "weight"_a = nb::none(),
      "activation(x @ weight + bias) over the last axis.\n\nBy default weights start as "
      "glorot_uniform, and biases as zeros. A `weight` or a `bias` that is\na Value is used "
      "instead of declaring one.");

  bind_convolution(
      nn, "conv2d", nn::conv2d,
      "A convolution of images [batch, height, width, channels].\n\n`padding` is 'same', "
      "'valid', a number, (height, width) or "
      "(top, bottom, left, right).");
  bind_convolution<Numbers>(
      nn, "conv2d_transpose", nn::conv2d_transpose,
      "The transpose of conv2d. With 'same' padding it enlarges images by `stride` exactly.",
      "output_padding"_a = 0);

  const nn::BatchNormOptions usual;
  nn.def(
      "batch_norm",
      [](const Scope& scope, const Value& x, double decay, double epsilon,
         const ActivationLike& activation) {
        return nn::batch_norm(scope, x, {decay, epsilon, to_activation(activation)});
      },
      "scope"_a, "x"_a, nb::kw_only(), "decay"_a = usual.decay, "epsilon"_a = usual.epsilon,
      "activation"_a = nb::none(),
      "Normalises each entry of the last axis: by the batch's statistics in training, and else by "
      "moving ones.");
  nn.def(
      "layer_norm",
      [](const Scope& scope, const Value& x, double epsilon) {
        return nn::layer_norm(scope, x, {epsilon});
      },
      "scope"_a, "x"_a, nb::kw_only(), "epsilon"_a = nn::LayerNormOptions().epsilon,
      "Normalises over the last axis, and then scales and shifts each entry of it.");
}

void bind_plain_layers(nb::module_& nn) {
  const auto pooling = [&](const char* name, decltype(&nn::max_pool) layer, const char* doc) {
    nn.def(
        name,
        [layer](const Scope& scope, const Value& x, const Numbers& kernel,
                const std::optional<Numbers>& stride, const PaddingLike& padding) {
          return layer(scope, x, to_pooling(kernel, stride, padding));
        },
        "scope"_a, "x"_a, "kernel"_a = PoolingOptions().kernel.height, nb::kw_only(),
        "stride"_a = nb::none(), "padding"_a = "valid", doc);
  };
  pooling("max_pool", nn::max_pool, "covey.max_pool as a named layer.");
  pooling("average_pool", nn::average_pool, "covey.average_pool as a named layer.");
  nn.def("global_max_pool", nn::global_max_pool, "scope"_a, "x"_a,
         "The largest element of each channel of each image.");
  nn.def("global_average_pool", nn::global_average_pool, "scope"_a, "x"_a,
         "The mean of each channel of each image.");
  nn.def("flatten", nn::flatten, "scope"_a, "x"_a, "covey.flatten as a named layer.");
  nn.def("reshape", nn::reshape, "scope"_a, "x"_a, "shape"_a,
         "Gives each sample a shape, in which one size may be -1.");
  nn.def(
      "activation",
      [](const Scope& scope, const Value& x, const Named<Activation>& activation) {
        return nn::activation(scope, x, to_enum(activation));
      },
      "scope"_a, "x"_a, "activation"_a, "An activation as a layer of its own.");
  nn.def(
      "dropout",
      [](const Scope& scope, const Value& x, double rate) { return nn::dropout(scope, x, {rate}); },
      "scope"_a, "x"_a, "rate"_a = nn::DropoutOptions().rate,
      "In training, zeroes the share `rate` of elements and divides the others by 1 - rate.");
  nn.def(
      "gaussian_noise",
      [](const Scope& scope, const Value& x, double deviation) {
        return nn::gaussian_noise(scope, x, {deviation});
      },
      "scope"_a, "x"_a, "deviation"_a = nn::GaussianNoiseOptions().deviation,
      "In training, adds normal noise.");
  nn.def(
      "residual",
      [](const Scope& scope, const Value& x, const ModelFunction& body,
         const ModelFunction& shortcut, const ActivationLike& activation) {
        return nn::residual(scope, x, body, {shortcut, to_activation(activation)});
      },
      "scope"_a, "x"_a, "body"_a, nb::kw_only(), "shortcut"_a = nb::none(),
      "activation"_a = nb::none(),
      "activation(x + body(scope, x)). If the body changes the shape, `shortcut` must do the same "
      "to x.");
  nn.def(
      "time_distributed", nn::time_distributed, "scope"_a, "x"_a, "body"_a,
      "Applies body(scope, rows), with one set of variables, to each step of [batch, time, ...].");
  nn.def("layer", nn::layer, "scope"_a, "type"_a, "build"_a,
         "Returns build() as a layer: summaries list it, Scope.output finds it, and errors carry "
         "its path.");
}

}  // namespace

void bind_layers(nb::module_& module, nb::module_& nn) {
  nb::enum_<Activation> activations(
      module, "Activation",
      "What a layer applies last. Wherever one is asked for, its name will do.");
  for (const auto& [name, activation] : nn::kActivations)
    activations.value(std::string(name).c_str(), activation);
  bind_initializers(nn);
  bind_weighted_layers(nn);
  bind_plain_layers(nn);
  bind_sequence_layers(nn);
}

}  // namespace covey::python
