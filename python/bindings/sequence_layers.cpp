#include "layers.h"
#include "nn/layer.h"

namespace covey::python {
namespace {

using MaybeValue = std::optional<Value>;

Value or_empty(const MaybeValue& value) { return value.value_or(Value()); }

/// Only the plain layer has a `Chosen` activation, and a keyword for it.
template <class... Chosen>
void bind_recurrent(nb::module_& nn, const char* name, decltype(&nn::lstm) layer, const char* doc,
                    const auto&... keyword) {
  nn.def(
      name,
      [layer](const Scope& scope, const Value& x, std::int64_t units, std::int64_t layers,
              bool bidirectional, bool all_steps, double dropout, const MaybeValue& lengths,
              const MaybeValue& initial_state, const Initializer& weight_initializer,
              const Initializer& recurrent_initializer, const Initializer& bias_initializer,
              const Chosen&... activation) {
        nn::RecurrentOptions options{units, layers, bidirectional, all_steps, dropout};
        ((options.activation = to_enum(activation)), ...);
        options.lengths = or_empty(lengths);
        options.initial_state = or_empty(initial_state);
        if (weight_initializer) options.weight_initializer = weight_initializer;
        if (recurrent_initializer) options.recurrent_initializer = recurrent_initializer;
        if (bias_initializer) options.bias_initializer = bias_initializer;
        return layer(scope, x, options);
      },
      "scope"_a, "x"_a, "units"_a, nb::kw_only(), "layers"_a = 1, "bidirectional"_a = false,
      "all_steps"_a = false, "dropout"_a = 0.0, "lengths"_a = nb::none(),
      "initial_state"_a = nb::none(), "weight_initializer"_a = nb::none(),
      "recurrent_initializer"_a = nb::none(), "bias_initializer"_a = nb::none(), keyword..., doc);
}

void bind_recurrent_layers(nb::module_& nn) {
  nb::class_<nn::RecurrentResult>(nn, "RecurrentResult",
                                  "What a recurrent layer gives. It unpacks as (output, state).")
      .def_ro("output", &nn::RecurrentResult::output,
              "That of the last real step, or of all steps.")
      .def_ro("state", &nn::RecurrentResult::state,
              "[batch, parts, units]: for each layer and direction its output, and an LSTM's cell.")
      .def(
          "__iter__",
          [](const nn::RecurrentResult& self) {
            return nb::iter(nb::make_tuple<nb::rv_policy::copy>(self.output, self.state));
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[covey.Value]"))
      .def("__repr__", [](nb::handle self) { return represent(self, {"output", "state"}); });
  bind_recurrent<Named<Activation>>(nn, "rnn", nn::rnn,
                                    "A plain recurrent layer, with tanh or relu. See lstm.",
                                    "activation"_a = "tanh");
  bind_recurrent(
      nn, "lstm", nn::lstm,
      "An LSTM over [batch, time, features], as PyTorch computes it.\n\nPast a row's length, "
      "outputs are zero and the state stands still. `dropout` is of each stacked\nlayer's "
      "input. `initial_state` takes an earlier result's state.");
  bind_recurrent(nn, "gru", nn::gru, "A GRU, as PyTorch computes it. See lstm.");
}

void bind_convolution_in_time(nb::module_& nn) {
  nb::enum_<nn::Padding1d> paddings(nn, "Padding1d", "Where conv1d adds steps. Its name will do.");
  for (const auto& [name, padding] : nn::kPaddings1d)
    paddings.value(std::string(name).c_str(), padding);
  const std::int64_t usual_kernel = nn::Conv1dOptions().kernel;
  nn.def(
      "conv1d",
      [](const Scope& scope, const Value& x, std::int64_t filters, std::int64_t kernel,
         std::int64_t stride, const Named<nn::Padding1d>& padding, std::int64_t dilation,
         std::int64_t groups, const ActivationLike& activation, const nn::Bias& bias,
         const Initializer& weight_initializer, const Initializer& bias_initializer,
         const MaybeValue& weight, const MaybeValue& lengths) {
        nn::Conv1dOptions options{filters, kernel, stride, to_enum(padding), dilation, groups};
        options.lengths = or_empty(lengths);
        return nn::conv1d(
            scope, x,
            with_weights(options, activation, bias, weight, weight_initializer, bias_initializer));
      },
      "scope"_a, "x"_a, "filters"_a = 0, "kernel"_a = usual_kernel, nb::kw_only(), "stride"_a = 1,
      "padding"_a = "same", "dilation"_a = 1, "groups"_a = 1, "activation"_a = nb::none(),
      "bias"_a = true, "weight_initializer"_a = nb::none(), "bias_initializer"_a = nb::none(),
      "weight"_a = nb::none(), "lengths"_a = nb::none(),
      "A convolution along the time of [batch, time, features]. `padding` is 'same', 'valid' or "
      "'causal'.");
  nn.def(
      "conv1d_lengths",
      [](const Value& lengths, std::int64_t kernel, std::int64_t stride,
         const Named<nn::Padding1d>& padding, std::int64_t dilation) {
        return nn::conv1d_lengths({.kernel = kernel,
                                   .stride = stride,
                                   .padding = to_enum(padding),
                                   .dilation = dilation,
                                   .lengths = lengths});
      },
      "lengths"_a, "kernel"_a = usual_kernel, nb::kw_only(), "stride"_a = 1, "padding"_a = "same",
      "dilation"_a = 1, "The lengths of what conv1d gives under these options.");
}

void bind_attention(nb::module_& nn) {
  nn.def(
      "attention",
      [](const Scope& scope, const Value& x, std::int64_t heads, bool causal, double dropout,
         const MaybeValue& lengths, const MaybeValue& memory, const MaybeValue& memory_lengths) {
        return nn::attention(scope, x,
                             {heads, causal, dropout, or_empty(lengths), or_empty(memory),
                              or_empty(memory_lengths)});
      },
      "scope"_a, "x"_a, "heads"_a = 1, nb::kw_only(), "causal"_a = false, "dropout"_a = 0.0,
      "lengths"_a = nb::none(), "memory"_a = nb::none(), "memory_lengths"_a = nb::none(),
      "Multi-head attention of [batch, time, features] to itself, or to `memory`.");
  nn.def(
      "transformer",
      [](const Scope& scope, const Value& x, std::int64_t heads, std::int64_t units,
         const Named<Activation>& activation, bool causal, double dropout, bool norm_first,
         const MaybeValue& lengths) {
        return nn::transformer(
            scope, x,
            {heads, units, to_enum(activation), causal, dropout, norm_first, or_empty(lengths)});
      },
      "scope"_a, "x"_a, "heads"_a = 1, "units"_a = 0, nb::kw_only(), "activation"_a = "gelu",
      "causal"_a = false, "dropout"_a = 0.0, "norm_first"_a = true, "lengths"_a = nb::none(),
      "One block of attention and two dense layers. `units` are by default four times the "
      "features.");
}

}  // namespace

void bind_sequence_layers(nb::module_& nn) {
  nn.def(
      "embedding",
      [](const Scope& scope, const Value& ids, std::int64_t size, std::int64_t units,
         const Initializer& weight_initializer) {
        nn::EmbeddingOptions options{size, units};
        if (weight_initializer) options.weight_initializer = weight_initializer;
        return nn::embedding(scope, ids, options);
      },
      "scope"_a, "ids"_a, "size"_a, "units"_a, nb::kw_only(), "weight_initializer"_a = nb::none(),
      "The row of a weight [size, units] for each of the i32 `ids`.");
  nn.def("tied_dense", nn::tied_dense, "scope"_a, "x"_a, "embedding"_a,
         "A score for each id, by the transposed weight of the layer in the scope `embedding`.");
  const auto with_lengths = [&](const char* name, decltype(&nn::masked_max_pool) layer,
                                const char* doc) {
    nn.def(
        name,
        [layer](const Scope& scope, const Value& x, const MaybeValue& lengths) {
          return layer(scope, x, or_empty(lengths));
        },
        "scope"_a, "x"_a, "lengths"_a = nb::none(), doc);
  };
  with_lengths("masked_average_pool", nn::masked_average_pool,
               "The mean of each row's real steps, or zeros.");
  with_lengths("masked_max_pool", nn::masked_max_pool,
               "The largest of each row's real steps, or zeros.");
  with_lengths("positional_encoding", nn::positional_encoding,
               "x times the root of its width, plus sines and cosines of each step's position.");
  bind_recurrent_layers(nn);
  bind_convolution_in_time(nn);
  bind_attention(nn);
}

}  // namespace covey::python
