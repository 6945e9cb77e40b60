#include "keywords.h"

namespace covey::python {
namespace {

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
  constexpr Keywords kGated{.positional = 1, .required = 1, .without = kOfOneLayer.kBits};
  define<Keywords{.positional = 1, .required = 1}>(
      nn, "rnn", nn::rnn, "A plain recurrent layer, with tanh or relu. See lstm.", "scope"_a,
      "x"_a);
  define<kGated>(
      nn, "lstm", nn::lstm,
      "An LSTM over [batch, time, features], as PyTorch computes it.\n\nPast a row's length, "
      "outputs are zero and the state stands still. `dropout` is of each stacked\nlayer's "
      "input. `initial_state` takes an earlier result's state.",
      "scope"_a, "x"_a);
  define<kGated>(nn, "gru", nn::gru, "A GRU, as PyTorch computes it. See lstm.", "scope"_a, "x"_a);
}

void bind_convolution_in_time(nb::module_& nn) {
  bind_enum<nn::Padding1d>(nn, "Padding1d", "Where conv1d adds steps. Its name will do.");
  define<Keywords{.positional = 2}>(
      nn, "conv1d", nn::conv1d,
      "A convolution along the time of [batch, time, features]. `padding` is 'same', 'valid' or "
      "'causal'.",
      "scope"_a, "x"_a);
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
      "lengths"_a, "kernel"_a = nn::Conv1dOptions().kernel, nb::kw_only(), "stride"_a = 1,
      "padding"_a = "same", "dilation"_a = 1,
      "The lengths of what conv1d gives under these options.");
}

void bind_attention(nb::module_& nn) {
  define<Keywords{.positional = 1}>(
      nn, "attention", nn::attention,
      "Multi-head attention of [batch, time, features] to itself, or to `memory`.", "scope"_a,
      "x"_a);
  define<Keywords{.positional = 2}>(
      nn, "transformer", nn::transformer,
      "One block of attention and two dense layers. `units` are by default four times the "
      "features.",
      "scope"_a, "x"_a);
}

}  // namespace

void bind_sequence_layers(nb::module_& nn) {
  define<Keywords{.positional = 2, .required = 2}>(
      nn, "embedding", nn::embedding,
      "The row of a weight [size, units] for each of the i32 `ids`.", "scope"_a, "ids"_a);
  nn.def("tied_dense", nn::tied_dense, "scope"_a, "x"_a, "embedding"_a,
         "A score for each id, by the transposed weight of the layer in the scope `embedding`.");
  const auto with_lengths = [&](const char* name, decltype(&nn::masked_max_pool) layer,
                                const char* doc) {
    nn.def(
        name,
        [layer](const Scope& scope, const Value& x, const std::optional<Value>& lengths) {
          return layer(scope, x, lengths.value_or(Value()));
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
