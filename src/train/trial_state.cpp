// A runner's state as models, results and checkpoints.

#include <algorithm>
#include <utility>

#include "base/checksum.h"
#include "base/dtype.h"
#include "base/fail.h"
#include "base/integers.h"
#include "models/model_state.h"
#include "train/trial_runner.h"

namespace covey {
namespace {

void require_variables(const GraphState& graph, const NamedTensors& stored) {
  for (const Node* variable : graph.variables()) {
    const auto found = stored.find(variable->label);
    const auto& [dtype, shape] = variable->outputs[0];
    if (found == stored.end() || found->second.dtype() != dtype || found->second.shape() != shape)
      fail<DataError>("the checkpoint lacks {}, of shape {}", variable->label, shape);
  }
  if (stored.size() != graph.variables().size())
    fail<DataError>("the checkpoint has variables that the trial lacks");
}

}  // namespace

/// The very tensors, which must be finite, of the variables that a model holds.
NamedTensors TrialRunner::weights_in(const ValueOf& value_of) {
  const ModelGraph& whole = trial_.graph.model;
  if (!model_graph_) {
    model_graph_ = std::make_shared<const ModelGraph>(extract_model_graph(
        whole, [&](const Node& variable) { return value_of(variable).clone(); }));
  }
  NamedTensors weights;
  for (const Node* variable : model_graph_->graph.state().variables()) {
    const std::string& name = variable->label;
    const Tensor& value = weights[name] = value_of(*whole.graph.state().find_variable(name));
    if (!trial_.graph.trunk.shares(name) && find_not_finite(value) >= 0) {
      fail<DivergenceError>(
          "{} is no longer finite after epoch {}; try a lower learning rate or clip_norm", name,
          divide_up(now_.position, epoch_length_));
    }
  }
  return weights;
}

Model TrialRunner::model_of(NamedTensors weights, bool copies) const {
  for (auto& [name, weight] : weights) {
    if (copies && !trial_.graph.trunk.shares(name)) weight = weight.clone();
  }
  return Model(std::make_shared<ModelState>(model_graph_, std::move(weights)));
}

std::optional<Model> TrialRunner::snapshot(const Deadline& deadline) {
  const Turn turn(turns_, deadline);
  if (!session_) return std::nullopt;
  const SessionCore::Access state(*session_->core(), deadline);
  return model_of(weights_in([&](const Node& variable) { return state->value_of(variable); }),
                  true);
}

Checkpoint TrialRunner::capture(const SessionState& state, bool copies) const {
  Checkpoint checkpoint = now_;
  checkpoint.draws = state.draws();
  for (const Node* variable : state.graph().state().variables()) {
    if (trial_.graph.trunk.shares(variable->label)) continue;
    const Tensor& value = state.value_of(*variable);
    checkpoint.variables[variable->label] = copies ? value.clone() : value;
  }
  for (const auto& [name, weight] : best_ ? best_->state().weights() : NamedTensors{}) {
    if (!trial_.graph.trunk.shares(name) &&
        bytes_of(weight) != bytes_of(checkpoint.variables.at(name)))
      checkpoint.best_weights[name] = weight;
  }
  training_.scoreboard.save(std::string(kTrainPrefix), checkpoint.tallies);
  validation_.scoreboard.save(std::string(kValidationPrefix), checkpoint.tallies);
  return checkpoint;
}

std::optional<Checkpoint> TrialRunner::take_checkpoint() {
  const Turn turn(turns_);
  if (!std::exchange(has_moved_, false)) return std::nullopt;
  if (session_) return capture(*SessionCore::Access(*session_->core(), {}), true);
  if (now_.variables.empty()) return std::nullopt;
  Checkpoint last = now_;
  now_.variables.clear();
  return last;
}

void TrialRunner::restore(Checkpoint checkpoint) {
  now_ = std::move(checkpoint);
  const Trunk& trunk = trial_.graph.trunk;
  for (const auto& [name, weight] : trunk.weights) {
    if (trunk.is_shared || !now_.variables.contains(name)) now_.variables[name] = weight;
  }
  require_variables(trial_.graph.model.graph.state(), now_.variables);
  if (epochs_finished() != std::ssize(now_.history) ||
      !std::ranges::all_of(now_.history, [&](const Epoch& epoch) {
        return epoch.metrics.contains(trial_.graph.ranking.full_name());
      }))
    fail<DataError>("the checkpoint is of other data, or of another metric");
  const NamedTensors tallies = std::exchange(now_.tallies, {});
  training_.scoreboard.restore(std::string(kTrainPrefix), tallies);
  validation_.scoreboard.restore(std::string(kValidationPrefix), tallies);
  NamedTensors best = std::exchange(now_.best_weights, {});
  best.insert(now_.variables.begin(), now_.variables.end());
  if (now_.best_epoch > 0)
    best_ = model_of(weights_in([&](const Node& each) { return best.at(each.label); }), false);
}

void TrialRunner::publish() {
  const std::scoped_lock lock(mutex_);
  result_.index = progress_.index = trial_.index;
  progress_.epochs = trial_.graph.epochs;
  progress_.epoch = std::min(epochs_finished() + 1, last_epoch());
  progress_.samples = now_.samples;
  progress_.total_samples = trial_.graph.epochs * train_size_;
  progress_.loss = recent_loss_;
  result_.status = status_;
  if (error_) {
    result_.exception = error_;
    result_.error = message_of(error_);
  }
  if (result_.history.size() == now_.history.size() || !best_) return;
  result_.history.insert(result_.history.end(), now_.history.begin() + std::ssize(result_.history),
                         now_.history.end());
  result_.best_epoch = now_.best_epoch;
  result_.metrics = now_.history[now_.best_epoch - 1].metrics;
  result_.trained = [model = *best_] { return model; };
  progress_.score = now_.history.back().metrics.at(trial_.graph.ranking.full_name());
}

TrialResult TrialRunner::result() const {
  const std::scoped_lock lock(mutex_);
  return result_;
}

TrialProgress TrialRunner::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

}  // namespace covey
