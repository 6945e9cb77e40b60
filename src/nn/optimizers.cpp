#include "covey/nn/optimizers.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/paths.h"
#include "base/portable_math.h"
#include "covey/nn/initializers.h"
#include "graph/gradients.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "nn/lora.h"
#include "nn/options.h"
#include "nn/pace.h"
#include "nn/row_gradient.h"
#include "nn/schedule_factor.h"

namespace covey::nn {
namespace {

/// By the names of the variables that are stepped only in the rows that a batch has touched.
using TouchedRows = std::map<std::string, RowGradient>;

/// Builds one step of an optimizer. Calling it with the optimizer's options adds the assignments.
class Stepper {
 public:
  Stepper(const Scope& scope, double learning_rate, const UpdateOptions& options,
          std::vector<Assignment> gradients, TouchedRows touched, const Value& pace)
      : scope_(scope),
        scales_(options.learning_rate_scale),
        gradients_(std::move(gradients)),
        touched_(std::move(touched)) {
    for (auto& [weight, gradient] : gradients_) {
      if (const RowGradient* rows = rows_of(weight))
        gradient = gather_in_range(gradient, rows->places, 0);
    }
    for (const auto& [pattern, scale] : scales_) {
      at_place("learning_rate_scale", [&] { scope.graph().scope().variables(pattern); });
      kNotNegative.check("the learning_rate_scale of " + pattern, scale);
    }
    const Variable step =
        scope.variable("step", {}, constant(Tensor::scalar(0)), {.trainable = false});
    steps_done_ = cast(step, DType::f32);
    rate_ = scope.variable("learning_rate", {}, constant(learning_rate), {.trainable = false}) *
            schedule_factor(options.schedule, pace.empty() ? steps_done_ : steps_done_ * pace);
    assign(step, step + 1);
  }

  Update take() { return std::move(update_); }

  void operator()(const Sgd& sgd) {
    if (sgd.nesterov && sgd.momentum == 0) fail<ArgumentError>("nesterov needs a momentum above 0");
    for (const auto& [weight, gradient] : with_decay(sgd.weight_decay)) {
      const Value velocity = with_momentum(weight, gradient, sgd.momentum);
      assign_part(weight, weight,
                  part_of(weight, weight) -
                      scaled(rate_, weight) *
                          (sgd.nesterov ? gradient + sgd.momentum * velocity : velocity));
    }
  }

  void operator()(const Adam& adam) {
    const AdamRates rates = adam_rates(adam.beta1, adam.beta2, adam.epsilon);
    for (const auto& [weight, gradient] : with_decay(adam.weight_decay))
      step_by_moments(weight, part_of(weight, weight), gradient, rates);
  }

  void operator()(const AdamW& adam) {
    const AdamRates rates = adam_rates(adam.beta1, adam.beta2, adam.epsilon);
    const Value decay = rate_ * adam.weight_decay;
    const Value kept = 1 - decay;
    for (const auto& [weight, gradient] : gradients_) {
      const Value own = scale_of(weight) == 1 ? kept : 1 - scaled(decay, weight);
      step_by_moments(weight, part_of(weight, weight) * own, gradient, rates);
    }
  }

  void operator()(const RmsProp& rms) {
    for (const auto& [weight, gradient] : with_decay(rms.weight_decay)) {
      const Variable mean_square = slot(weight, "mean_square");
      const Value updated = rms.decay * mean_square + (1 - rms.decay) * gradient * gradient;
      assign(mean_square, updated);
      assign(weight, weight - scaled(rate_, weight) *
                                  with_momentum(weight, gradient / (sqrt(updated) + rms.epsilon),
                                                rms.momentum));
    }
  }

 private:
  void assign(const Variable& variable, const Value& value) {
    update_.assignments.push_back({variable, value});
  }

  const RowGradient* rows_of(const Variable& weight) const {
    const auto found = touched_.find(weight.name());
    return found == touched_.end() ? nullptr : &found->second;
  }

  /// What the step reads, and writes, of a `variable` that is `weight` or one of its slots.
  Value part_of(const Variable& weight, const Variable& variable) const {
    const RowGradient* rows = rows_of(weight);
    return rows != nullptr ? gather(variable, rows->ids) : Value(variable);
  }
  void assign_part(const Variable& weight, const Variable& variable, const Value& value) {
    const RowGradient* rows = rows_of(weight);
    assign(variable, rows != nullptr ? put_rows(variable, rows->ids, value) : value);
  }

  double scale_of(const Variable& weight) const {
    std::pair<std::size_t, double> longest(0, 1);
    for (const auto& [pattern, scale] : scales_) {
      if (path_matches(pattern, weight.name()) && pattern.size() >= longest.first)
        longest = {pattern.size(), scale};
    }
    return longest.second;
  }

  Value scaled(const Value& rate, const Variable& weight) const {
    const double scale = scale_of(weight);
    return scale == 1 ? rate : rate * scale;
  }

  Variable slot(const Variable& weight, std::string_view name) const {
    return (scope_ / weight.name()).variable(name, weight.shape(), zeros(), {.trainable = false});
  }

  std::vector<Assignment> with_decay(double weight_decay) const {
    std::vector<Assignment> gradients = gradients_;
    for (auto& [weight, gradient] : gradients) {
      if (weight_decay > 0) gradient = gradient + weight_decay * part_of(weight, weight);
    }
    return gradients;
  }

  Value with_momentum(const Variable& weight, const Value& direction, double momentum) {
    if (momentum == 0) return direction;
    const Variable velocity = slot(weight, "velocity");
    assign(velocity, momentum * velocity + direction);
    return update_.assignments.back().value;
  }

  AdamRates adam_rates(double beta1, double beta2, double epsilon) const {
    // 1 - beta^t would lose most of its digits in f32.
    const auto correction = [&](double beta) {
      return -expm1((steps_done_ + 1) * portable::log(std::max(beta, 1e-300)));
    };
    const Graph graph = scope_.graph();
    return {.first_rate = graph.constant(1 - beta1),
            .second_rate = graph.constant(1 - beta2),
            .step_size = rate_ / correction(beta1),
            .second_correction = 1 / sqrt(correction(beta2)),
            .epsilon = graph.constant(epsilon)};
  }

  void step_by_moments(const Variable& weight, const Value& start, const Value& gradient,
                       AdamRates rates) {
    rates.step_size = scaled(rates.step_size, weight);
    const Variable first = slot(weight, "first_moment");
    const Variable second = slot(weight, "second_moment");
    const std::vector<Value> updated =
        adam_step(start, gradient, part_of(weight, first), part_of(weight, second), rates);
    assign_part(weight, weight, updated[0]);
    assign_part(weight, first, updated[1]);
    assign_part(weight, second, updated[2]);
  }

  Scope scope_;
  std::map<std::string, double> scales_;
  /// Each variable with its gradient.
  std::vector<Assignment> gradients_;
  TouchedRows touched_;
  Value steps_done_;
  Value rate_;
  Update update_;
};

std::vector<Assignment> paired(const std::vector<Variable>& variables,
                               const std::vector<Value>& gradients) {
  if (variables.empty() || variables.size() != gradients.size()) {
    fail<ArgumentError>(
        "an optimizer needs variables and a gradient for each, but was given {} and {}",
        variables.size(), gradients.size());
  }
  std::vector<Assignment> pairs;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!variables[i].trainable())
      fail<ArgumentError>("{} is frozen or not trainable, so no optimizer may change it",
                          variables[i].name());
    require_shape("the gradient of " + variables[i].name(), gradients[i].shape(),
                  variables[i].shape());
    pairs.push_back({variables[i], same_shape(gradients[i], variables[i])});
  }
  return pairs;
}

void check_frozen_patterns(const Graph& graph) {
  for (const detail::Pattern& pattern : graph.state().building().frozen) {
    if (pattern.text.empty()) continue;
    const Scope scope = pattern.scope.empty() ? graph.scope() : graph.scope(pattern.scope);
    at_place("freeze", [&] { scope.variables(pattern.text); });
  }
}

/// Freezing a batch norm after it was built would stop its weights, and not its statistics.
void refuse_late_freezing(const Variable& statistic, const std::vector<Variable>& trained) {
  const std::string layer = statistic.name().substr(0, statistic.name().rfind('/'));
  const auto is_trained = [&](const Variable& each) {
    return path_within(layer, each.name()).has_value();
  };
  const auto freezes = [&](const detail::Pattern& each) { return each.matches(statistic.name()); };
  if (std::ranges::any_of(GraphState::of(statistic).building().frozen, freezes) &&
      std::ranges::none_of(trained, is_trained)) {
    fail<ArgumentError>(
        "{} is to be frozen, but the loss comes from a build of it that uses each batch's "
        "statistics; "
        "build the model again under scope.reusing().frozen(...), and take the loss of that",
        layer);
  }
}

/// The trainable ones, each once: a list that was joined from patterns may name one twice.
std::vector<Variable> trainable_among(const std::vector<Variable>& variables) {
  std::vector<Variable> found;
  std::set<Edge> seen;
  for (const Variable& variable : variables) {
    if (variable.trainable() && seen.insert(edge_of(variable)).second) found.push_back(variable);
  }
  return found;
}

/// Puts the sums of their rows in the place of the gradients that `optimizer` takes so.
TouchedRows keep_touched_rows(const Optimizer& optimizer, std::vector<Assignment>& gradients) {
  // For SGD the result is the same either way, and a smaller table is sooner stepped whole.
  constexpr std::int64_t kLeastRows = 4096;
  const bool is_lazy = std::visit(
      [](const auto& kind) {
        if constexpr (requires { kind.lazy; }) return kind.lazy;
        return false;
      },
      optimizer);
  const auto* sgd = std::get_if<Sgd>(&optimizer);
  const bool is_plain = sgd != nullptr && sgd->momentum == 0 && sgd->weight_decay == 0 &&
                        !GraphState::of(gradients[0].value).building().composes;
  TouchedRows touched;
  for (auto& [weight, gradient] : gradients) {
    const Shape& shape = weight.shape();
    const bool is_worthwhile = is_plain && shape.rank() > 0 && shape[0] >= kLeastRows;
    if (!is_lazy && !is_worthwhile) continue;
    if (const std::optional<RowGradient> rows = row_gradient_of(gradient))
      gradient = (touched[weight.name()] = *rows).sums;
  }
  if (is_lazy && touched.empty()) {
    fail<ArgumentError>(
        "lazy needs an embedding to train whose gradient is that of its lookups alone; it is not "
        "so with accumulate, or if a tied_dense shares it");
  }
  return touched;
}

void clip_gradients(std::vector<Assignment>& gradients, const UpdateOptions& options) {
  check_bounds(options);
  if (options.clip_value > 0) {
    for (auto& [weight, gradient] : gradients)
      gradient = clip(gradient, -options.clip_value, options.clip_value);
  }
  if (options.clip_norm == 0) return;
  Value squares = gradients[0].value.graph().constant(0);
  std::vector<Assignment> in_order = gradients;
  if (!GraphState::of(squares).building().composes)
    std::ranges::sort(in_order, {}, [](const Assignment& each) { return each.variable.name(); });
  for (const auto& [weight, gradient] : in_order) squares = squares + sum(square(gradient));
  const Value scale = minimum(options.clip_norm / (sqrt(squares) + 1e-6), 1);
  for (auto& [weight, gradient] : gradients) gradient = gradient * scale;
}

}  // namespace

Update apply_at_pace(const Scope& scope, const Optimizer& optimizer,
                     const std::vector<Value>& gradients, const std::vector<Variable>& variables,
                     const UpdateOptions& options, const Value& pace) {
  const NodeLabel label(scope.graph().state(), scope.path());
  check_frozen_patterns(scope.graph());
  check_lora_targets(scope.graph());
  std::vector<Assignment> pairs = paired(variables, gradients);
  TouchedRows touched = keep_touched_rows(optimizer, pairs);
  clip_gradients(pairs, options);
  return std::visit(
      [&](const auto& kind) {
        check_bounds(kind);
        Stepper stepper(scope, kind.learning_rate, options, std::move(pairs), std::move(touched),
                        pace);
        stepper(kind);
        return stepper.take();
      },
      optimizer);
}

Update apply(const Scope& scope, const Optimizer& optimizer, const std::vector<Value>& gradients,
             const std::vector<Variable>& variables, const UpdateOptions& options) {
  return apply_at_pace(scope, optimizer, gradients, variables, options, {});
}

Update update_statistics(const Value& loss) {
  GraphState& graph = GraphState::of(loss);
  const Edge root = graph.edge(loss);
  const std::vector<const Node*> used = ancestors({&root, 1});
  Update update;
  std::map<const Node*, std::size_t> positions;
  for (const auto& [trigger, node, sample, decay, flag] : graph.building().moving_averages) {
    if (!std::ranges::binary_search(used, trigger.node->id, {}, &Node::id)) continue;
    // A layer that is used twice moves its statistics twice, in the order of its uses.
    const auto [position, is_first] = positions.try_emplace(node, update.assignments.size());
    if (is_first) update.assignments.push_back({graph.variable(*node), graph.variable(*node)});
    Value& average = update.assignments[position->second].value;
    across_shards(graph.value(sample), ShardRule::Kind::mean);
    const Value moved = decay * average + (1 - decay) * graph.value(sample);
    average = flag.node == nullptr ? moved : branch(graph.value(flag), moved, average);
  }
  return update;
}

Update minimize(const Scope& scope, const Optimizer& optimizer, const Value& loss,
                const std::vector<Variable>& variables, const UpdateOptions& options) {
  const auto [connected, gradients, statistics] = descent_of(loss, variables);
  Update update = apply(scope, optimizer, gradients, connected, options);
  update.assignments.insert(update.assignments.end(), statistics.begin(), statistics.end());
  return update;
}

Descent descent_of(const Value& loss, const std::vector<Variable>& variables) {
  const std::vector<Variable> trainable = trainable_among(variables);
  const std::vector<Value> all =
      gradients_where_connected(loss, {trainable.begin(), trainable.end()});
  std::vector<Value> gradients;
  std::vector<Variable> connected;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].empty()) continue;
    gradients.push_back(all[i]);
    connected.push_back(trainable[i]);
  }
  if (connected.empty()) {
    check_lora_targets(loss.graph());
    fail<ArgumentError>(
        "there is nothing to train: the loss depends on none of {} trainable variables",
        trainable.size());
  }
  const std::vector<Assignment> statistics = update_statistics(loss).assignments;
  for (const Assignment& statistic : statistics)
    refuse_late_freezing(statistic.variable, connected);
  return {connected, gradients, statistics};
}

}  // namespace covey::nn
