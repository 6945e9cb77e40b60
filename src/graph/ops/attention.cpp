#include "graph/ops/attention.h"

#include <array>
#include <cmath>

#include "base/bounds.h"
#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

TensorTypes attention_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const Shape& queries = inputs[kQueries].shape;
  require_shape("the queries", queries, {kAny, kAny, kAny});
  require_shape("the keys", inputs[kKeys].shape, queries.with(1, kAny));
  require_shape("the values", inputs[kValues].shape, inputs[kKeys].shape);
  for (const TensorType& lengths : inputs.subspan(kQueryLengths, 2)) {
    if (lengths != TensorType{DType::i32, {}}) require_lengths(lengths, queries);
  }
  require_shape("the rate of dropout", inputs[kDropoutRate].shape, {});
  shared_dtype(inputs.first(3), {DType::f32});
  shared_dtype(inputs.subspan(kDropoutRate), {DType::f32});
  const std::int64_t heads = attributes.integer("heads");
  kCount.check("heads", heads);
  if (queries[2] < 1 || queries[2] % heads != 0)
    fail<ShapeError>("{} features cannot be shared evenly by {} heads", queries[2], heads);
  for (const char* name : {"causal", "drops", "stream"}) attributes.integer(name);
  return {inputs[kQueries]};
}

TensorTypes attention_gradient_type(std::span<const TensorType> inputs,
                                    const Attributes& attributes) {
  require_shape("the gradient", inputs[kResultGradient].shape,
                attention_type(inputs, attributes)[0].shape);
  return {inputs[kQueries], inputs[kKeys], inputs[kValues]};
}

std::vector<Value> attention_gradient(const Backward& node) {
  std::vector<Value> inputs = node.inputs;
  inputs.push_back(node.gradient);
  return add_node(Op::attention_gradient, inputs, node.attributes);
}

/// The op, with its scores as values.
class ComposedAttention {
 public:
  ComposedAttention(const std::vector<Value>& inputs, const Attributes& attributes)
      : inputs_(inputs),
        width_(inputs[kQueries].shape()[2]),
        heads_(attributes.integer("heads")),
        scale_(std::sqrt(static_cast<double>(heads_) / static_cast<double>(width_))),
        queries_(by_head(kQueries, kQueryLengths) * scale_),
        keys_(by_head(kKeys, kKeyLengths)),
        values_(by_head(kValues, kKeyLengths)) {
    const Value scores = matmul(queries_, keys_, {.transpose_b = true});
    const Value visible = visible_keys(attributes.flag("causal"));
    shares_ = softmax(visible.empty() ? scores : select(visible, scores, score_of_hidden()));
    if (!attributes.flag("drops")) return;
    const Value& rate = inputs[kDropoutRate];
    Attributes of_draws = {{"stream", attributes.list("stream")}};
    if (const std::int64_t skipped = skipped_draws(attributes); skipped > 0)
      of_draws.set(kSkippedDraws, {skipped});
    const Value draws = add_op(Op::random_uniform, {scores}, of_draws);
    const Value is_dropped = draws < rate;
    kept_ = select(is_dropped, 0, 1 / (1 - rate));
  }

  Value weights() const { return after_dropout(shares_); }
  Value result() const { return joined(matmul(weights(), values_), kQueryLengths); }

  std::vector<Value> gradients() const {
    const Value gradient = by_head(kResultGradient, kQueryLengths);
    const Value of_shares = after_dropout(matmul(gradient, values_, {.transpose_b = true}));
    const Value of_scores = (of_shares - sum(of_shares * shares_, {-1}, true)) * shares_;
    return {joined(matmul(of_scores, keys_) * scale_, kQueryLengths),
            joined(matmul(of_scores, queries_, {.transpose_a = true}), kKeyLengths),
            joined(matmul(weights(), gradient, {.transpose_a = true}), kKeyLengths)};
  }

 private:
  /// Finite in a row without keys, whose softmax would be NaN.
  Operand score_of_hidden() const {
    constexpr double kLowest = -std::numeric_limits<double>::infinity();
    const Value& lengths = inputs_[kKeyLengths];
    if (lengths.shape().rank() == 0) return kLowest;
    return select(reshape(lengths, Shape{kAny, 1, 1, 1}) > 0, lengths.graph().constant(kLowest), 0);
  }

  Value lengths(AttentionInput input) const {
    return inputs_[input].shape().rank() > 0 ? inputs_[input] : Value();
  }

  Value by_head(AttentionInput input, AttentionInput own_lengths) const {
    const Value steps = fill_padding(inputs_[input], lengths(own_lengths));
    return transpose(reshape_steps(steps, {heads_, width_ / heads_}), {0, 2, 1, 3});
  }

  Value joined(const Value& heads, AttentionInput own_lengths) const {
    return fill_padding(reshape_steps(transpose(heads, {0, 2, 1, 3}), {width_}),
                        lengths(own_lengths));
  }

  /// To broadcast against the scores; or empty if all are.
  Value visible_keys(bool causal) const {
    Value earlier;
    if (causal) {
      const Value of_queries = expand_dims(positions(inputs_[kQueries]), 1);
      earlier = positions(inputs_[kKeys]) <= of_queries;
    }
    if (lengths(kKeyLengths).empty()) return earlier;
    const Value real =
        expand_dims(expand_dims(sequence_mask(inputs_[kKeyLengths], inputs_[kKeys]), 1), 1);
    return causal ? logical_and(real, earlier) : real;
  }

  Value after_dropout(const Value& x) const { return kept_.empty() ? x : x * kept_; }

  std::vector<Value> inputs_;
  std::int64_t width_;
  std::int64_t heads_;
  double scale_;
  /// [batch, heads, time, units]
  Value queries_;
  Value keys_;
  Value values_;
  /// [batch, heads, queries, keys]
  Value shares_;
  Value kept_;
};

std::vector<Value> attention_parts(const std::vector<Value>& inputs, const Attributes& attributes) {
  return {ComposedAttention(inputs, attributes).result()};
}

std::vector<Value> attention_gradient_parts(const std::vector<Value>& inputs,
                                            const Attributes& attributes) {
  return ComposedAttention(inputs, attributes).gradients();
}

constexpr auto kAttentionOps = std::array{
    OpDefinition{Op::attention, "attention", 6, attention_type, attention_gradient,
                 OpDefinition::kAll, attention_parts},
    OpDefinition{Op::attention_gradient, "attention_gradient", 7, attention_gradient_type, nullptr,
                 OpDefinition::kAll, attention_gradient_parts},
};

std::vector<Value> inputs_of(const Attention& attention) {
  const Graph graph = attention.queries.graph();
  const auto or_scalar = [&](const Value& lengths) {
    if (lengths.empty()) return graph.constant(0, DType::i32);
    require_lengths(edge_of(lengths).type(), attention.queries.shape());
    return lengths;
  };
  return {attention.queries,
          attention.keys,
          attention.values,
          or_scalar(attention.lengths),
          or_scalar(attention.key_lengths),
          graph.constant(attention.dropout)};
}

Attributes attributes_of(const Attention& attention) {
  return {{"heads", {attention.heads}},
          {"causal", {attention.causal}},
          {"drops", {attention.dropout > 0}},
          {"stream", {attention.stream}}};
}

}  // namespace

std::span<const OpDefinition> attention_ops() { return kAttentionOps; }

Value attend(const Attention& attention) {
  return add_op(Op::attention, inputs_of(attention), attributes_of(attention));
}

Value attention_weights(const Attention& attention) {
  return ComposedAttention(inputs_of(attention), attributes_of(attention)).weights();
}

}  // namespace covey
