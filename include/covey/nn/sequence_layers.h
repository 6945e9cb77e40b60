#pragma once

// Layers on [batch, time, features], whose time axis may be open. Their `lengths` are `i32`
// [batch], as from `sequence_length`; if empty, all steps are real. What lies past a row's length
// is never read, and outputs there are zero. A length beyond the time axis ends the run with a
// `DataError`.

#include <cstdint>

#include "covey/export.h"
#include "covey/nn/layers.h"

namespace covey::nn {

struct EmbeddingOptions {
  /// How many ids there are.
  std::int64_t size = 0;
  std::int64_t units = 0;
  Initializer weight_initializer = uniform();
};

/// The row of "weight" [size, units] for each of the `i32` `ids`. One outside it ends the run with
/// a `DataError`.
COVEY_API Value embedding(const Scope& scope, const Value& ids, const EmbeddingOptions& options);

struct CategoryOptions {
  /// For each column.
  std::int64_t units = 8;
};

/// `x` [batch, features], and after it an `embedding` of each id in the field "categories", which
/// has a table's embedded columns. `size` is the table's `category_count`; if that is 0, this is
/// `x`.
COVEY_API Value embed_categories(const Scope& scope, const Value& x, std::int64_t size,
                                 const CategoryOptions& options = {});

/// A score for each id: a dense layer whose weight is that of the layer in the scope `embedding`,
/// transposed, and which declares only "bias".
COVEY_API Value tied_dense(const Scope& scope, const Value& x, const Scope& embedding);

struct RecurrentOptions {
  std::int64_t units = 0;
  /// How many are stacked.
  std::int64_t layers = 1;
  /// Adds a direction that starts at each row's own end, which doubles the output's width.
  bool bidirectional = false;
  /// Whether the output is [batch, time, width], rather than that of the last real step.
  bool all_steps = false;
  /// The share of each layer's input that is dropped in training.
  double dropout = 0;
  /// Only for `rnn`: tanh or relu.
  Activation activation = Activation::tanh;
  Value lengths = {};
  /// An earlier `RecurrentResult::state`; by default zeros.
  Value initial_state = {};
  Initializer weight_initializer = glorot_uniform();
  Initializer recurrent_initializer = glorot_uniform();
  /// An LSTM's forget gate starts 1 higher.
  Initializer bias_initializer = zeros();
};

struct RecurrentResult {
  Value output;
  /// [batch, parts, units] after each row's last step: for each layer and direction in turn its
  /// output, and after that an LSTM's cell. A row of length 0 keeps its initial state.
  Value state;
};

/// These compute what PyTorch's do, with "weight" [in, gates × units], "recurrent_weight"
/// [units, gates × units] and "bias". Gates are in PyTorch's order, and a GRU's bias has a fourth
/// part, for the candidate's recurrent product. Further layers are under "layer_1" and so on, and
/// the second direction under "backward".
COVEY_API RecurrentResult rnn(const Scope& scope, const Value& x, const RecurrentOptions& options);
COVEY_API RecurrentResult lstm(const Scope& scope, const Value& x, const RecurrentOptions& options);
COVEY_API RecurrentResult gru(const Scope& scope, const Value& x, const RecurrentOptions& options);

/// None of these depends on the size of the time axis.
enum class Padding1d : std::uint8_t {
  /// Half of the window before each step, and the rest after it.
  same,
  valid,
  /// All of it before, so that no output depends on a later step.
  causal,
};

struct Conv1dOptions {
  std::int64_t filters = 0;
  std::int64_t kernel = 3;
  std::int64_t stride = 1;
  Padding1d padding = Padding1d::same;
  std::int64_t dilation = 1;
  std::int64_t groups = 1;
  Activation activation = Activation::none;
  Bias bias = true;
  Initializer weight_initializer = glorot_uniform();
  Initializer bias_initializer = zeros();
  /// A weight to use instead of declaring one. `filters` may then be left out.
  Value weight = {};
  Value lengths = {};
};

/// A convolution along time, with "weight" [kernel, in / groups, filters] and "bias" [filters].
COVEY_API Value conv1d(const Scope& scope, const Value& x, const Conv1dOptions& options);

/// The lengths of what `conv1d` gives under these options, which must have `lengths`.
COVEY_API Value conv1d_lengths(const Conv1dOptions& options);

/// Over each row's real steps, to [batch, features]. A row of length 0 gives zeros.
COVEY_API Value masked_average_pool(const Scope& scope, const Value& x, const Value& lengths = {});
COVEY_API Value masked_max_pool(const Scope& scope, const Value& x, const Value& lengths = {});

/// x √features plus the sines and cosines of each step's position (Vaswani et al., 2017), without
/// which attention cannot tell the order of steps.
COVEY_API Value positional_encoding(const Scope& scope, const Value& x, const Value& lengths = {});

struct AttentionOptions {
  /// They share the features evenly.
  std::int64_t heads = 1;
  /// Whether a step sees only itself and earlier ones.
  bool causal = false;
  /// The share of the attention weights that is dropped in training.
  double dropout = 0;
  Value lengths = {};
  /// Another sequence to attend to; by default `x` itself.
  Value memory = {};
  Value memory_lengths = {};
};

/// Multi-head scaled dot-product attention, with the dense layers "query", "key", "value" and
/// "output". It keeps the shape of `x`.
COVEY_API Value attention(const Scope& scope, const Value& x, const AttentionOptions& options = {});

struct TransformerOptions {
  std::int64_t heads = 1;
  /// Of the hidden dense layer; by default four times the features.
  std::int64_t units = 0;
  Activation activation = Activation::gelu;
  bool causal = false;
  /// Of the attention weights, the hidden layer, and what each half adds.
  double dropout = 0;
  /// Whether layer norm comes before each half, rather than after its sum.
  bool norm_first = true;
  Value lengths = {};
};

/// One block: "attention", and then the dense layers "hidden" and "output", each half with a
/// shortcut and a layer norm ("attention_norm", "dense_norm").
COVEY_API Value transformer(const Scope& scope, const Value& x,
                            const TransformerOptions& options = {});

}  // namespace covey::nn
