#include "keywords.h"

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

/// Its first option may be given by position; and its first two.
constexpr Keywords kOneByPosition{.positional = 1};
constexpr Keywords kTwoByPosition{.positional = 2};

void bind_weighted_layers(nb::module_& nn) {
  define<kOneByPosition>(
      nn, "dense", nn::dense,
      "activation(x @ weight + bias) over the last axis.\n\nBy default weights start as "
      "glorot_uniform, and biases as zeros. A `weight` or a `bias` that is\na Value is used "
      "instead of declaring one.",
      "scope"_a, "x"_a);
  define<Keywords{.positional = 2, .without = kOfOneLayer.kBits}>(
      nn, "conv2d", nn::conv2d,
      "A convolution of images [batch, height, width, channels].\n\n`padding` is 'same', "
      "'valid', a number, (height, width) or "
      "(top, bottom, left, right).",
      "scope"_a, "x"_a);
  define<kTwoByPosition>(
      nn, "conv2d_transpose", nn::conv2d_transpose,
      "The transpose of conv2d. With 'same' padding it enlarges images by `stride` exactly.",
      "scope"_a, "x"_a);
  define(
      nn, "batch_norm", nn::batch_norm,
      "Normalises each entry of the last axis: by the batch's statistics in training, and else by "
      "moving ones.",
      "scope"_a, "x"_a);
  nn.def("feature_scale", nn::feature_scale, "scope"_a, "x"_a,
         "x times a learned number for each entry of the last axis, which starts at 1.");
  define<kOneByPosition>(
      nn, "embed_categories", nn::embed_categories,
      "x, and after it an embedding of each id in a table's field 'categories'. `size` is the "
      "table's\ncategory_count; if that is 0, this is x.",
      "scope"_a, "x"_a, "size"_a);
  define(nn, "layer_norm", nn::layer_norm,
         "Normalises over the last axis, and then scales and shifts each entry of it.", "scope"_a,
         "x"_a);
  define<kOneByPosition>(nn, "group_norm", nn::group_norm,
                         "Normalises each sample's `groups` of channels over all positions, and "
                         "then scales and shifts each channel.",
                         "scope"_a, "x"_a);
  define(nn, "instance_norm", nn::instance_norm, "group_norm with a group for each channel.",
         "scope"_a, "x"_a);
  define(nn, "rms_norm", nn::rms_norm,
         "Divides by the root mean square of the last axis, and then scales each entry of it.",
         "scope"_a, "x"_a);
}

void bind_plain_layers(nb::module_& nn) {
  define<kOneByPosition>(nn, "max_pool", nn::max_pool, "covey.max_pool as a named layer.",
                         "scope"_a, "x"_a);
  define<kOneByPosition>(nn, "average_pool", nn::average_pool,
                         "covey.average_pool as a named layer.", "scope"_a, "x"_a);
  nn.def("global_max_pool", nn::global_max_pool, "scope"_a, "x"_a,
         "The largest element of each channel of each image.");
  nn.def("global_average_pool", nn::global_average_pool, "scope"_a, "x"_a,
         "The mean of each channel of each image.");
  define<kTwoByPosition>(
      nn, "upsample", nn::upsample,
      "covey.resize as a layer: by `factor`, or to the height and width of `like`.", "scope"_a,
      "x"_a);
  nn.def("flatten", nn::flatten, "scope"_a, "x"_a, "covey.flatten as a named layer.");
  nn.def("reshape", nn::reshape, "scope"_a, "x"_a, "shape"_a,
         "Gives each sample a shape, in which one size may be -1.");
  nn.def(
      "activation",
      [](const Scope& scope, const Value& x, const Named<Activation>& activation) {
        return nn::activation(scope, x, to_enum(activation));
      },
      "scope"_a, "x"_a, "activation"_a, "An activation as a layer of its own.");
  define<kOneByPosition>(
      nn, "dropout", nn::dropout,
      "In training, zeroes the share `rate` of elements and divides the others by 1 - rate.",
      "scope"_a, "x"_a);
  define<kOneByPosition>(nn, "gaussian_noise", nn::gaussian_noise,
                         "In training, adds normal noise.", "scope"_a, "x"_a);
  define(
      nn, "residual", nn::residual,
      "activation(x + body(scope, x)). If the body changes the shape, `shortcut` must do the same "
      "to x.",
      "scope"_a, "x"_a, "body"_a);
  nn.def(
      "time_distributed", nn::time_distributed, "scope"_a, "x"_a, "body"_a,
      "Applies body(scope, rows), with one set of variables, to each step of [batch, time, ...].");
  nn.def("layer", nn::layer, "scope"_a, "type"_a, "build"_a,
         "Returns build() as a layer: summaries list it, Scope.output finds it, and errors carry "
         "its path.");
}

}  // namespace

void bind_layers(nb::module_& module, nb::module_& nn) {
  bind_record<nn::Lora>(
      nn, "Lora",
      "Low-rank adapters for the frozen dense layers that `targets` pick, at any depth.\n\n"
      "Each adds alpha / rank * dropout(x) @ lora_a @ lora_b to its layer's product.");
  nn.def("with_lora", nn::with_lora, "scope"_a, "lora"_a,
         "`scope`, where the frozen dense layers that `lora` picks get adapters.\n\n"
         "Pretrained and ONNX networks that are built there freeze themselves, but for a head.");
  bind_enum<Activation>(module, "Activation",
                        "What a layer applies last. Wherever one is asked for, its name will do.");
  bind_initializers(nn);
  bind_weighted_layers(nn);
  bind_plain_layers(nn);
  bind_sequence_layers(nn);
}

}  // namespace covey::python
