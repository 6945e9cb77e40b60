#include <cmath>
#include <numbers>

#include "base/portable_math.h"
#include "covey/graph.h"
#include "graph/graph_state.h"
#include "graph/ops/attention.h"
#include "graph/ops/internal_ops.h"
#include "nn/attention.h"
#include "nn/weighted.h"

namespace covey::nn {
namespace {

/// Finite, so that a row without any step gives no NaN.
constexpr double kScoreOfHidden = -1e30;

/// Which keys each query may see, to broadcast against [batch, heads, queries, keys]; or empty.
Value visible_keys(const Value& x, const Value& memory, const Value& memory_lengths, bool causal) {
  Value earlier = causal ? positions(memory) <= expand_dims(positions(x), 1) : Value();
  if (memory_lengths.empty()) return earlier;
  const Value real = expand_dims(expand_dims(sequence_mask(memory_lengths, memory), 1), 1);
  return causal ? logical_and(real, earlier) : real;
}

const Value& key_lengths_of(const AttentionOptions& options) {
  return options.memory.empty() ? options.lengths : options.memory_lengths;
}

Value maybe_dropped(const Scope& scope, const Value& x, double rate) {
  return rate > 0 ? dropout(scope, x, {rate}) : x;
}

/// `mix_by_attention` for a graph that has no fused ops.
Value mix_by_scores(const Scope& scope, const Value& x, const Value& own, const Value& memory,
                    const AttentionOptions& options) {
  const std::int64_t width = x.shape()[2];
  const std::int64_t units = width / options.heads;
  const auto by_head = [&](const Value& steps) {
    return transpose(reshape_steps(steps, {options.heads, units}), {0, 2, 1, 3});
  };
  const Value queries = by_head(dense(scope / "query", own, {.units = width}) *
                                (1 / std::sqrt(static_cast<double>(units))));
  const Value keys = by_head(dense(scope / "key", memory, {.units = width}));
  const Value values = by_head(dense(scope / "value", memory, {.units = width}));
  const Value visible = visible_keys(x, memory, key_lengths_of(options), options.causal);
  const Value scores = matmul(queries, keys, {.transpose_b = true});
  Value weights = softmax(visible.empty() ? scores : select(visible, scores, kScoreOfHidden));
  if (!options.memory_lengths.empty()) weights = select(visible, weights, 0);
  weights = maybe_dropped(scope / "dropout", weights, options.dropout);
  return reshape_steps(transpose(matmul(weights, values), {0, 2, 1, 3}), {width});
}

}  // namespace

Value mix_by_attention(const Scope& scope, const Value& x, const AttentionOptions& options,
                       bool has_bias) {
  const DenseOptions projection{.units = step_width_of(x), .bias = has_bias};
  const Value& memory = options.memory.empty() ? x : options.memory;
  const Attention plain{dense(scope / "query", x, projection),
                        dense(scope / "key", memory, projection),
                        dense(scope / "value", memory, projection),
                        options.lengths,
                        key_lengths_of(options),
                        options.heads,
                        options.causal};
  if (options.dropout == 0) return attend(plain);
  const Scope own = scope / "dropout";
  Attention dropping = plain;
  if (scope.is_training()) {
    dropping.dropout = options.dropout;
    dropping.stream = next_stream(own);
  }
  // Only a run that asks for this layer's output computes it.
  layer(own, "dropout", [&] {
    const Value weights = attention_weights(dropping);
    return scope.if_training(weights, attention_weights(plain));
  });
  const NodeLabel label(scope.graph().state(), scope.is_training() ? own.path() : scope.path());
  const Value in_training = attend(dropping);
  return scope.if_training(in_training, attend(plain));
}

Value positional_encoding(const Scope& scope, const Value& x, const Value& lengths) {
  return layer(scope, "positional_encoding", [&] {
    const std::int64_t width = step_width_of(x);
    std::vector<double> rates(width);
    std::vector<double> phases(width);
    for (std::int64_t i = 0; i < width; ++i) {
      rates[i] = portable::pow(1e4, -static_cast<double>(i - i % 2) / static_cast<double>(width));
      phases[i] = i % 2 == 0 ? 0 : std::numbers::pi / 2;
    }
    const Value steps = expand_dims(cast(positions(x), DType::f32), 1);
    const Value angles = steps * x.graph().constant(Tensor({width}, rates));
    const Value waves = sin(angles + x.graph().constant(Tensor({width}, phases)));
    return fill_padding(x * std::sqrt(static_cast<double>(width)) + waves, lengths);
  });
}

Value attention(const Scope& scope, const Value& x, const AttentionOptions& options) {
  return layer(scope, "attention", [&] {
    const std::int64_t width = step_width_of(x);
    check_bounds(options);
    if (width % options.heads != 0)
      fail<ShapeError>("{} features cannot be shared evenly by {} heads", width, options.heads);
    const bool has_memory = !options.memory.empty();
    if (!has_memory && !options.memory_lengths.empty())
      fail<ArgumentError>("memory_lengths needs a memory; those of x are its lengths");
    if (has_memory) at_place("memory", [&] { return step_width_of(options.memory); });

    const Value own = zero_padding(x, options.lengths);
    AttentionOptions clean = options;
    if (has_memory) clean.memory = zero_padding(options.memory, options.memory_lengths);
    const Value mixed = scope.graph().state().building().composes
                            ? mix_by_scores(scope, x, own, has_memory ? clean.memory : own, options)
                            : mix_by_attention(scope, own, clean);
    return zero_padding(dense(scope / "output", mixed, {.units = width}), options.lengths);
  });
}

Value transformer(const Scope& scope, const Value& x, const TransformerOptions& options) {
  return layer(scope, "transformer", [&] {
    check_bounds(options);
    const std::int64_t width = step_width_of(x);
    const auto half = [&](const std::string& name, const Value& input, const auto& body) {
      const Scope norm = scope / (name + "_norm");
      const Value change = body(options.norm_first ? layer_norm(norm, input) : input);
      const Value total =
          input + maybe_dropped(scope / (name + "_dropout"), change, options.dropout);
      return options.norm_first ? total : layer_norm(norm, total);
    };
    const Value attended =
        half("attention", zero_padding(x, options.lengths), [&](const Value& steps) {
          return attention(scope / "attention", steps,
                           {options.heads, options.causal, options.dropout, options.lengths});
        });
    const Value result = half("dense", attended, [&](const Value& steps) {
      const Value hidden =
          dense(scope / "hidden", steps,
                {options.units != 0 ? options.units : 4 * width, options.activation});
      const Value kept = maybe_dropped(scope / "hidden_dropout", hidden, options.dropout);
      return dense(scope / "output", kept, {.units = width});
    });
    return zero_padding(result, options.lengths);
  });
}

}  // namespace covey::nn
