#include "train/group_trainer.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/fail.h"
#include "base/integers.h"
#include "data/sequences.h"
#include "nn/goal.h"
#include "nn/scoreboard.h"

namespace covey {
namespace {

constexpr std::string_view kRemedy = "try a lower per.learning_rate, or clip_norm";

/// With the variables that it had before its first step.
Session first_session(const BuiltTrial& trial) {
  const data::Dataset& dataset = trial.data->dataset();
  const data::IndexList order = dataset.order(0, {});
  std::vector<data::Visit> visits;
  for (const std::int64_t index : order.slice(0, BatchLayout(trial).batch_end(0)))
    visits.push_back(dataset.visit(0, index));
  std::vector<FedInput> batch;
  for (const auto& [name, field] :
       data::read_samples(dataset.train, visits, data::names_of(dataset.train.fields())))
    batch.push_back({trial.graph.model.inputs.at(name), field});
  Session session = trial.supply.create(trial.graph);
  initialize_from(session, batch);
  return session;
}

Tensor float_of(double number) { return Tensor::scalar(number).to(DType::f32); }

}  // namespace

GroupStart::GroupStart(const BuiltTrial& given, const Model& common_model)
    : trial(given), graph(given.graph), shared(common_model.state().weights()) {
  graph.trunk.features.clear();
  const GraphState& variables = graph.model.graph.state();
  for (const Node* own : group_variables(common_model.state().graph()))
    common.emplace_back(variables.find_variable(own->label), shared.extract(own->label).mapped());
  const SessionLease session(first_session(trial));
  for (const Node* variable : variables.variables()) {
    if (!shared.contains(variable->label)) first.emplace_back(variable, session.copy_of(*variable));
  }
}

GroupTrainer::GroupTrainer(const GroupStart& start)
    : start_(start),
      graph_(start.graph),
      dataset_(start.trial.data->dataset()),
      field_names_(data::names_of(dataset_.train.fields())),
      state_(graph_.model.graph, graph_.seed,
             start.trial.supply.environment.with(start.trial.graph.precision), start.shared),
      stream_(start.trial.backend().stream()) {}

std::optional<std::string> GroupTrainer::train(const GroupSamples& group,
                                               const std::stop_token& stop) {
  GroupResult result{.name = group.name,
                     .train_samples = std::ssize(group.train),
                     .validation_samples = std::ssize(group.validation),
                     .metric = graph_.ranking.metric};
  NamedTensors weights;
  try {
    if (!group.validation.empty()) weights = search(group, result, stop);
  } catch (const DeviceError&) {
    throw;
  } catch (const MemoryLimitError&) {
    throw;
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    result.status = GroupStatus::failed;
    result.error = error.what();
    result.best_epoch = 0;
    result.score = result.common_score;
  }
  if (stop.stop_requested()) return std::nullopt;
  const double rise = result.score - result.common_score;
  if (rise != 0 && std::isfinite(rise))
    result.gain = graph_.goal() == nn::Goal::maximize ? rise : -rise;
  return encode_group(result, weights);
}

// A few samples move a metric such as accuracy in leaps, and leave ROC AUC without a value. So the
// loss picks the epoch, among those that the metric finds no worse than the common model.
NamedTensors GroupTrainer::search(const GroupSamples& group, GroupResult& result,
                                  const std::stop_token& stop) {
  assign(start_.first);
  assign(start_.common);
  state_.set_draws(0);
  const Metrics common = validate(group);
  result.score = result.common_score = common.at(result.metric);
  if (result.train_samples < graph_.per->min_samples) return {};

  result.status = GroupStatus::no_better;
  begin(group);
  NamedTensors best;
  double best_loss = common.at("loss");
  // Patience goes by the group's own losses, which may have a long way to the common model's.
  std::pair<double, std::int64_t> lowest(HUGE_VAL, 0);
  for (std::int64_t epoch = 1; epoch <= graph_.per->epochs && !stop.stop_requested(); ++epoch) {
    train_epoch(group, epoch, stop);
    const Metrics scores = validate(group);
    const double loss = scores.at("loss");
    if (loss < best_loss &&
        !nn::is_better(result.common_score, scores.at(result.metric), graph_.goal())) {
      best = copy_weights(epoch);
      best_loss = loss;
      result.status = GroupStatus::own;
      result.best_epoch = epoch;
      result.score = scores.at(result.metric);
    }
    if (loss < lowest.first) lowest = {loss, epoch};
    if (graph_.patience > 0 && epoch - lowest.second >= graph_.patience) break;
  }
  return best;
}

void GroupTrainer::begin(const GroupSamples& group) {
  const GroupTraining& per = *graph_.per;
  if (!per.from_common) assign(start_.first);
  for (const auto& [variable, value] : start_.common) {
    const auto latest = graph_.latest_weights.find(variable);
    if (per.from_common && latest != graph_.latest_weights.end())
      state_.assign(*latest->second, value);
  }
  if (graph_.epoch_rows != nullptr)
    state_.assign(*graph_.epoch_rows, Tensor::scalar(std::ssize(group.train)).to(DType::i32));
  if (per.learning_rate > 0) state_.assign(*graph_.learning_rate, float_of(per.learning_rate));
  const auto steps = [&](std::int64_t samples, std::int64_t epochs) {
    return static_cast<double>(steps_per_epoch(graph_, samples)) * static_cast<double>(epochs);
  };
  state_.assign(*graph_.pace, float_of(steps(dataset_.train.size(), graph_.schedule_epochs) /
                                       steps(std::ssize(group.train), per.epochs)));
  state_.set_draws(0);
}

void GroupTrainer::train_epoch(const GroupSamples& group, std::int64_t epoch,
                               const std::stop_token& stop) {
  const std::int64_t count = std::ssize(group.train);
  const BatchLayout layout(start_.trial, count, count);
  order_ = dataset_.order(epoch - 1, count, std::move(order_));
  for (std::int64_t place = 0; place < count && !stop.stop_requested();) {
    visits_.clear();
    for (const std::int64_t end = layout.batch_end(place); place < end; ++place)
      visits_.push_back(dataset_.visit(epoch - 1, group.train[order_[place]]));
    if (const double loss = run(dataset_.train, true).back().item(); !std::isfinite(loss)) {
      fail<DivergenceError>("the loss is {} in epoch {}; {}", std::isnan(loss) ? "NaN" : "infinite",
                            epoch, kRemedy);
    }
  }
}

Metrics GroupTrainer::validate(const GroupSamples& group) {
  nn::Scoreboard scores(graph_.model.metrics);
  const Pieces batches{std::ssize(group.validation), graph_.batch_size};
  for (std::int64_t batch = 0; batch < batches.count(); ++batch) {
    visits_.clear();
    for (std::int64_t place = batches.first(batch); place < batches.end(batch); ++place)
      visits_.push_back({group.validation[place]});
    scores.add(run(*dataset_.validation, false));
  }
  return scores.take_scores();
}

NamedTensors GroupTrainer::copy_weights(std::int64_t epoch) const {
  NamedTensors weights;
  for (const auto& [variable, value] : start_.common) {
    if (find_not_finite(weights[variable->label] = state_.copy_of(*variable)) >= 0)
      fail<DivergenceError>("{} is no longer finite after epoch {}; {}", variable->label, epoch,
                            kRemedy);
  }
  return weights;
}

void GroupTrainer::assign(const GroupStart::Values& values) {
  for (const auto& [variable, value] : values) state_.assign(*variable, value);
}

/// For `visits_`: the loss if it `trains`, and else the values of the metrics.
const std::vector<Tensor>& GroupTrainer::run(const data::Source& source, bool trains) {
  const Pool& pool = start_.trial.supply.pool;
  BatchSize size{std::ssize(visits_)};
  std::vector<Tensor> inputs;
  for (auto& [name, field] : data::read_samples(source, visits_, field_names_, &pool)) {
    if (data::is_sequence(source.fields()[inputs.size()])) size.steps = field.shape()[1];
    inputs.push_back(std::move(field));
  }
  auto found = steps_.find({trains, size});
  if (found == steps_.end()) {
    PreparedRun prepared = state_.prepare(graph_.signature(
        trains ? std::vector{graph_.training.loss} : batch_outputs(graph_, false), size, trains));
    std::vector<Tensor> outputs = prepared.allocate_outputs();
    found = steps_.emplace(std::pair(trains, size), Step{std::move(prepared), std::move(outputs)})
                .first;
  }
  Step& step = found->second;
  state_.run(step.run, inputs, step.outputs, {*stream_, pool});
  return step.outputs;
}

}  // namespace covey
