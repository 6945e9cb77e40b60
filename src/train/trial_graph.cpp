#include "train/trial_graph.h"

#include <algorithm>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/paths.h"
#include "base/wording.h"
#include "covey/nn/initializers.h"
#include "covey/text.h"
#include "data/tables/coding.h"
#include "data/text/vocabularies.h"
#include "graph/ops/internal_ops.h"
#include "models/pixels.h"
#include "nn/pace.h"
#include "nn/schedule_factor.h"
#include "runtime/session_state.h"
#include "runtime/weights.h"
#include "train/accumulation.h"
#include "train/options.h"
#include "train/supervised.h"
#include "train/weight_average.h"

namespace covey {
namespace {

void check_trial(const Trial& trial) {
  check_bounds(trial);
  at_place("per", [&] { check_bounds(trial.per); });
  if (static_cast<bool>(trial.model) == static_cast<bool>(trial.objective)) {
    fail<ArgumentError>("a trial needs either a model or an objective");
  }
  if (trial.objective &&
      (trial.loss.index() != 0 || !trial.metrics.empty() || !trial.metric_functions.empty())) {
    fail<ArgumentError>("a trial with an objective takes its loss and metrics from that");
  }
  if (trial.shards > trial.batch_size)
    fail<ArgumentError>("a batch of {} cannot be cut into {} shards", trial.batch_size,
                        trial.shards);
  if (trial.objective && trial.mixup > 0)
    fail<ArgumentError>(
        "mixup needs a model and a loss, since an objective does not say which fields are targets");
}

Objective build_general(const Trial& trial, const Scope& scope, const NamedValues& inputs) {
  NamedValues scaled;
  for (const auto& [name, input] : inputs) scaled[name] = scale_pixels(input);
  Objective objective = trial.objective(scope, scaled);
  if (objective.loss.empty() || objective.loss.shape().rank() != 0 ||
      objective.loss.dtype() != DType::f32) {
    fail<ShapeError>("an objective needs a loss that is an f32 scalar");
  }
  for (const auto& [name, output] : objective.outputs) {
    if (output.shape().rank() == 0 || output.shape()[0] != kAny) {
      fail<ShapeError>("output \"{}\" has shape {}, not a row for each sample", name,
                       output.shape());
    }
  }
  const Value rows = element_count(inputs.begin()->second, {0});
  objective.metrics.try_emplace("loss", nn::weighted_mean(objective.loss * rows, rows));
  return objective;
}

Scope root_for(const Trial& trial, const Graph& graph) {
  const Scope root = graph.state().continuing_scope().frozen(trial.freeze);
  return trial.lora ? nn::with_lora(root, *trial.lora) : root;
}

/// A transformer's embedding means nothing under the ids of another tokenizer.
void check_tokenizer(const ModelGraph& model) {
  const auto table = model.preprocessing.find<data::TableCoding>();
  if (!table || !table->text) return;
  const std::optional<text::Tokenizer>& own = table->text->tokenizer;
  for (const auto& [path, transformer] : model.provenance.transformers) {
    if (own && (transformer.tokenizer == 0 || transformer.tokenizer == own->checksum())) continue;
    fail<ArgumentError>(
        "{} needs the ids of its own tokenizer; open the texts with that as their tokenizer",
        transformer.source);
  }
}

/// One trial's graph while it is built.
class Builder {
 public:
  Builder(Trial trial, TrainingData& data, const Ranking& ranking, const Graph& graph = {})
      : trial_(std::move(trial)), data_(data), root_(root_for(trial_, graph)), built_{{graph}} {
    check_trial(trial_);
    graph.state().building().composes = data.dataset().edition == data::Edition::first;
    if (trial_.model) trial_.metrics.push_back(ranking.metric);
    built_.ranking = ranking;
    built_.model.preprocessing = data::preprocessing_of(data.dataset().train);
    for (const data::Field& field : data.dataset().train.fields()) {
      built_.model.inputs[field.name] =
          graph.state().add_input(field.name, {field.dtype, Shape{kAny}.joined(field.shape)});
    }
  }

  const Scope& root() const { return root_; }
  TrialGraph take() { return std::move(built_); }

  void add_training() { built_.training = objective(root().training()); }

  /// On the variables of the training side. That is not left to `reusing()`, which the model's
  /// function may switch on and off for its own ends.
  void add_twin() {
    GraphState& graph = built_.model.graph.state();
    const std::size_t trained = graph.variables().size();
    add_inference(root_for(trial_, built_.model.graph));
    for (const Node* added : graph.variables(trained)) {
      if (added->role <= Role::frozen)
        fail<ArgumentError>("{} is declared for inference but not for training", added->label);
    }
  }

  void add_inference(const Scope& scope) {
    const auto& layers = built_.model.graph.state().building().layers;
    const std::ptrdiff_t earlier = std::ssize(layers);
    Objective inference = objective(scope);
    built_.model.layers.assign(layers.begin() + earlier, layers.end());
    built_.model.outputs = std::move(inference.outputs);
    built_.model.metrics = std::move(inference.metrics);
    built_.model.provenance = built_.model.graph.state().building().provenance;
    check_tokenizer(built_.model);
  }

  void add_update() {
    built_.batch_size = trial_.batch_size;
    built_.model.batch_size = batch_size_for_inference(built_.model, trial_.batch_size);
    built_.has_batch_statistics =
        std::ranges::count(ancestors(std::vector{edge_of(built_.training.loss)}), Op::moments,
                           &Node::op) > 0;
    built_.epochs = built_.schedule_epochs = trial_.epochs;
    built_.seed = trial_.seed;
    built_.patience = trial_.patience;
    built_.accumulate = trial_.accumulate;
    const std::int64_t batches = divide_up(data_.dataset().train.size(), trial_.batch_size);
    kCount.check("the number of steps",
                 static_cast<double>(batches) * static_cast<double>(trial_.epochs));
    const Scope optimizer = built_.model.graph.scope().unique("optimizer");
    built_.start_from = for_new_trial(trial_.start_from, optimizer.path(), optional_variables());
    // To fail before training.
    check_vocabulary(match_weights(built_.start_from, built_.model.graph.state(), {}));
    check_adapters();
    add_step(optimizer);
    built_.learning_rate =
        built_.model.graph.state().find_variable(optimizer.path() + "/learning_rate");
  }

 private:
  void add_step(const Scope& optimizer) {
    const std::int64_t samples = data_.dataset().train.size();
    nn::UpdateOptions options;
    copy_options(trial_, options);
    options.schedule =
        nn::in_steps(trial_.schedule, steps_per_epoch(trial_, samples), trial_.epochs);
    const Value pace = plan_groups(optimizer);
    built_.shards = trial_.shards;
    built_.precision = trial_.precision;
    if (!loss_weight_.empty())
      across_shards(built_.training.loss, ShardRule::Kind::mean,
                    across_shards(loss_weight_, ShardRule::Kind::sum));
    nn::Descent descent = nn::descent_of(built_.training.loss, root().parameters());
    std::optional<Accumulation> accumulation;
    if (trial_.accumulate > 1) {
      const Value rows =
          across_shards(size_as_value(root().graph(), Size(built_.model.inputs.begin()->second, 0)),
                        ShardRule::Kind::sum);
      accumulation.emplace(optimizer, trial_.accumulate, rows, samples);
      accumulation->add_up(descent, loss_weight_.empty() ? cast(rows, DType::f32) : loss_weight_);
      built_.epoch_rows = edge_of(accumulation->epoch_rows()).node;
    }
    built_.update = nn::apply_at_pace(optimizer, trial_.optimizer, descent.gradients,
                                      descent.variables, options, pace);
    if (accumulation) built_.update = accumulation->on_last_batch(std::move(built_.update));
    std::ranges::copy(descent.statistics, std::back_inserter(built_.update.assignments));
    if (trial_.average_weights > 0)
      average_weights(built_, optimizer, trial_.average_weights,
                      accumulation ? accumulation->ends_step() : Value());
  }

  /// Returns the pace of the schedule, which is empty if the data has no groups.
  Value plan_groups(const Scope& optimizer) {
    if (data_.groups().empty()) {
      if (trial_.per != GroupTraining())
        fail<ArgumentError>(
            "per says how each group is trained, but the data has no groups; name their column as "
            "the data's per");
      return {};
    }
    if (!built_.ranking.on_validation)
      fail<ArgumentError>("a model for each group is ranked on validation data, not by {}",
                          built_.ranking.full_name());
    built_.per = trial_.per;
    if (built_.per->epochs == 0) built_.per->epochs = trial_.epochs;
    Variable pace = optimizer.variable("pace", {}, nn::ones(), {.trainable = false});
    built_.pace = edge_of(pace).node;
    return pace;
  }

  /// Under another alpha, adapters that training starts from would count for more or less.
  void check_adapters() const {
    for (const auto& part : built_.start_from.parts()) {
      for (const auto& [path, own] : built_.model.provenance.adapters) {
        if (!part->model || !part->model->adapters.contains(path)) continue;
        if (const double earlier = part->model->adapters.at(path).alpha; earlier != own.alpha)
          fail<ArgumentError>(
              "the adapter of {} was trained with an alpha of {}, not {}; keep that, or merge it "
              "first",
              path, earlier, own.alpha);
      }
    }
  }

  /// An embedding's rows mean nothing under other ids.
  void check_vocabulary(const Restoration& restored) const {
    const auto own = data::find_text_coding(built_.model.preprocessing);
    const auto differs = [&](const auto& part) {
      const auto earlier =
          part->model ? data::find_text_coding(*part->model->preprocessing) : nullptr;
      return earlier && !earlier->has_ids_of(*own);
    };
    if (!own || std::ranges::none_of(built_.start_from.parts(), differs)) return;
    for (const Node* node : ancestors(built_.model.roots())) {
      if (node->op != Op::gather || !restored.values.contains(node->inputs[0].node)) continue;
      fail<DataError>(
          "{} was trained with another vocabulary than this data has, so its rows would stand for "
          "other words; train on the same texts, or leave it out of the weights",
          node->inputs[0].node->label);
    }
  }

  /// Those that the weights to start from may lack: adapters, and what a `Model` does not hold,
  /// such as an auxiliary head.
  std::vector<std::string> optional_variables() const {
    const std::vector<const Node*> inferred = ancestors(built_.model.roots());
    std::vector<std::string> names;
    for (const Node* variable : built_.model.graph.state().variables()) {
      if (!std::ranges::binary_search(inferred, variable->id, {}, &Node::id))
        names.push_back(variable->label);
    }
    for (const auto& [path, adapter] : built_.model.provenance.adapters)
      names.insert(names.end(), {join_path(path, kLoraDown), join_path(path, kLoraUp)});
    return names;
  }

  Objective objective(const Scope& scope) {
    if (trial_.model) {
      Supervised supervised = build_supervised(trial_, scope, built_.model.inputs, data_.targets());
      built_.model.classes = std::move(supervised.classes);
      built_.model.target_kind = supervised.target_kind;
      built_.model.raw_output = supervised.raw_output;
      built_.model.quantiles = std::move(supervised.quantiles);
      if (scope.is_training()) loss_weight_ = supervised.loss_weight;
      if (!built_.ranking.goal &&
          std::ranges::count(supervised.without_goal, built_.ranking.metric) > 0) {
        fail<ArgumentError>("to rank by {}, give the goal \"minimize\" or \"maximize\"",
                            built_.ranking.metric);
      }
      return std::move(supervised.objective);
    }
    Objective general = build_general(trial_, scope, built_.model.inputs);
    const std::string& metric = built_.ranking.metric;
    if (!general.metrics.contains(metric)) {
      fail<ArgumentError>("the objective has no metric \"{}\"; {}", metric,
                          suggest(metric, keys_of(general.metrics)));
    }
    return general;
  }

  Trial trial_;
  TrainingData& data_;
  Scope root_;
  TrialGraph built_;
  /// Empty for an objective or a loss with several divisors, whose batches count by their rows.
  Value loss_weight_;
};

}  // namespace

std::int64_t batch_size_for_inference(const ModelGraph& model, std::int64_t in_training) {
  constexpr double kLittleMemory = 32 << 20;
  if (in_training >= kUsualPredictBatch) return kUsualPredictBatch;
  double sample_bytes = 1;
  for (const Node* node : ancestors(model.roots())) {
    for (const auto& [dtype, shape] : node->outputs) {
      if (shape.is_known()) continue;
      // Sequences take what their lengths say.
      if (shape[0] != kAny || !shape.slice(1).is_known()) return in_training;
      sample_bytes += static_cast<double>(TensorType{dtype, shape.slice(1)}.byte_size());
    }
  }
  return std::clamp(static_cast<std::int64_t>(kLittleMemory / sample_bytes), in_training,
                    kUsualPredictBatch);
}

Ranking Ranking::parse(std::string_view name, bool has_validation) {
  if (name.starts_with(kTrainPrefix)) return {std::string(name.substr(kTrainPrefix.size())), false};
  if (!name.starts_with(kValidationPrefix)) return {std::string(name), has_validation};
  if (!has_validation) fail<ArgumentError>("the metric {} needs validation data", name);
  return {std::string(name.substr(kValidationPrefix.size())), true};
}

std::string Ranking::full_name() const {
  return std::string(on_validation ? kValidationPrefix : kTrainPrefix) + metric;
}

Signature TrialGraph::signature(const std::vector<Value>& outputs, BatchSize size,
                                bool trains) const {
  const GraphState& graph = model.graph.state();
  Signature result;
  for (const Value& output : outputs) result.add_output(graph, output);
  for (const auto& [name, input] : model.inputs)
    result.add_input(graph, input, size.shape_of(input));
  for (const Trunk::Feature& feature : trunk.features)
    result.inputs.push_back({feature.node, feature.node->outputs[0].shape.with(0, size.rows)});
  if (trains) result.add_update(graph, update);
  return result;
}

TrialGraph build_trial_graph(Trial trial, TrainingData& data, const Ranking& ranking,
                             std::int64_t memory_limit, const std::optional<Graph>& reused) {
  if (reused && !trial.start_from.empty())
    fail<ArgumentError>(
        "a reused session keeps its weights; restore them in it instead of giving start_from");
  if (trial.model) {
    // Before the loss and the metrics, which make lists as long as the model's output.
    trial.model = [memory_limit, model = trial.model](const Scope& scope, const Value& x) {
      Value output = model(scope, x);
      variable_bytes(scope.graph().state(), memory_limit);
      return output;
    };
  }
  Builder builder(std::move(trial), data, ranking, reused.value_or(Graph()));
  builder.add_training();
  builder.add_twin();
  builder.add_update();
  return builder.take();
}

Trial with_schedule_of(Trial trial, std::int64_t epochs, const TrainingData& data) {
  check_trial(trial);
  trial.schedule =
      nn::in_steps(trial.schedule, steps_per_epoch(trial, data.dataset().train.size()), epochs);
  return trial;
}

ModelGraph build_inference_graph(Trial trial, TrainingData& data, const Ranking& ranking) {
  Builder builder(std::move(trial), data, ranking);
  builder.add_inference(builder.root());
  return builder.take().model;
}

}  // namespace covey
