#include "train/trial_runner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "nn/goal.h"

namespace covey {

TrialRunner::TrialRunner(PlannedTrial trial, const Options& options, std::optional<Checkpoint> from)
    : trial_(std::move(trial)),
      options_(options),
      layout_(trial_),
      models_(trial_.graph),
      training_{nn::Scoreboard(trial_.graph.training.metrics)},
      validation_{nn::Scoreboard(trial_.graph.model.metrics)} {
  if (from) restore(std::move(*from));
  settle();
  publish();
}

void TrialRunner::restore(Checkpoint checkpoint) {
  now_ = std::move(checkpoint);
  models_.restore(now_);
  if (epochs_finished() != std::ssize(now_.history) ||
      !std::ranges::all_of(now_.history, [&](const Epoch& epoch) {
        return epoch.metrics.contains(trial_.graph.ranking.full_name());
      }))
    fail<DataError>("the checkpoint is of other data, or of another metric");
  const NamedTensors tallies = std::exchange(now_.tallies, {});
  training_.scoreboard.restore(std::string(kTrainPrefix), tallies);
  validation_.scoreboard.restore(std::string(kValidationPrefix), tallies);
}

template <class Function>
void TrialRunner::attempt(const Function& function) {
  try {
    function();
  } catch (...) {
    error_ = std::current_exception();
    settle();
  }
}

void TrialRunner::start(const data::Feed& feed) {
  const Session session = trial_.supply.create(trial_.graph);
  if (now_.position > 0) {
    SessionLease lease(session);
    for (const auto& [name, value] : std::exchange(now_.variables, {}))
      lease.assign(*session.graph().state().find_variable(name), value);
    lease.set_draws(now_.draws);
  }
  const BatchSize size = layout_.size_at(feed, now_.position);
  StepInputs inputs;
  layout_.add_inputs(feed, now_.position, size, inputs);
  std::vector<FedInput> first_batch;
  for (const auto& [name, input] : trial_.graph.model.inputs) {
    if (!trial_.graph.trunk.features.empty()) break;  // Then no variable starts from the data.
    first_batch.push_back({input, Tensor::borrow(input.dtype(), size.shape_of(input),
                                                 inputs.addresses()[first_batch.size()])});
  }
  initialize_from(session, first_batch);
  session_ = session;
}

void TrialRunner::begin_stretch(const data::Feed& feed) {
  turn_.emplace(turns_);
  attempt([&] {
    if (!session_) start(feed);
    lease_.emplace(*session_);
  });
}

TrialRunner::Step* TrialRunner::next_step(const data::Feed& feed) {
  Step* next = nullptr;
  attempt([&] {
    const bool trains = layout_.trains_at(now_.position);
    const BatchSize size = layout_.size_at(feed, now_.position);
    Step& step = (trains ? training_ : validation_)
                     .steps.try_emplace(size, Step{size, trains})
                     .first->second;
    if (!step.run.plan) {
      const TrialGraph& graph = trial_.graph;
      step.run = lease_->prepare(graph.signature(batch_outputs(graph, trains), size, trains));
      step.outputs = step.run.allocate_outputs();
    }
    next = &step;
  });
  return next;
}

void TrialRunner::complete(const Step& step) {
  attempt([&] {
    lease_->count_steps(step.run, 1);
    (step.trains ? training_ : validation_).scoreboard.add(step.outputs);
    has_moved_ = true;
    now_.position += step.size.rows;
    if (step.trains) finish_training_step(step);
    if (now_.position % layout_.epoch_length() == 0) finish_epoch();
  });
}

void TrialRunner::fail_step(const std::exception_ptr& error) {
  attempt([&] {
    try {
      std::rethrow_exception(error);
    } catch (DataError& refusal) {
      const std::int64_t epoch = epochs_finished() + 1;
      refusal.add_note(layout_.trains_at(now_.position)
                           ? fmt::format("at step {}, in epoch {}", now_.steps + 1, epoch)
                           : fmt::format("in the validation of epoch {}", epoch));
      throw;
    }
  });
}

void TrialRunner::end_stretch() {
  if (has_ended_ && !error_ && (status_ != Status::done || options_.saves_the_end)) {
    // A creator may have kept the session, and go on changing it.
    attempt([&] { now_ = capture(*lease_, trial_.supply.creator.has_value()); });
  }
  lease_.reset();
  if (has_ended_) release();
  publish();
  turn_.reset();
}

void TrialRunner::fail_with(const std::exception_ptr& error) {
  const Turn turn(turns_);
  error_ = error;
  settle();
  release();
  publish();
}

std::int64_t TrialRunner::latest_epoch() const {
  return divide_up(now_.position, layout_.epoch_length());
}

void TrialRunner::finish_training_step(const Step& step) {
  constexpr double kWeightOfLatest = 0.02;
  ++now_.steps;
  now_.samples += step.size.rows;
  const std::int64_t epoch = latest_epoch();
  const double loss = step.outputs.back().item();
  if (!std::isfinite(loss)) {
    fail<DivergenceError>(
        "the loss is {} at step {}, in epoch {}; try a lower learning rate or clip_norm",
        std::isnan(loss) ? "NaN" : "infinite", now_.steps, epoch);
  }
  recent_loss_ = std::lerp(recent_loss_.value_or(loss), loss, kWeightOfLatest);
  if (!trial_.callbacks->on_step) return;
  nn::Scoreboard own(trial_.graph.training.metrics);
  own.add(step.outputs);
  call(trial_.callbacks->on_step, epoch, own.take_scores(std::string(kTrainPrefix)));
  if (now_.was_stopped) now_.position = (epoch - 1) * layout_.epoch_length() + layout_.train_size();
}

void TrialRunner::call(const TrialCallback& callback, std::int64_t epoch, Metrics metrics) {
  const Node& variable = *trial_.graph.learning_rate;
  const double rate = lease_->read(variable).item();
  TrialControl control{trial_.index, epoch, now_.steps, std::move(metrics), rate};
  callback(control);
  kNotNegative.check("the learning_rate that a callback sets", control.learning_rate);
  if (control.learning_rate != rate)
    lease_->assign(variable, Tensor::scalar(control.learning_rate).to(DType::f32));
  now_.was_stopped = now_.was_stopped || control.stop;
}

bool TrialRunner::is_best(const Epoch& epoch) const {
  if (now_.best_epoch == 0) return true;
  const Ranking& ranking = trial_.graph.ranking;
  const Metrics& best = now_.history[now_.best_epoch - 1].metrics;
  const double score = epoch.metrics.at(ranking.full_name());
  const double record = best.at(ranking.full_name());
  // On a small validation set, many epochs have the same accuracy.
  const std::string loss = Ranking{"loss", ranking.on_validation}.full_name();
  if (score == record) return epoch.metrics.at(loss) < best.at(loss);
  return std::isnan(record) || nn::is_better(score, record, trial_.graph.goal());
}

NamedTensors TrialRunner::weights_in(const SessionLease& session) {
  return models_.weights_in([&](const Node& variable) { return session.read(variable); },
                            latest_epoch());
}

void TrialRunner::finish_epoch() {
  NamedTensors weights = weights_in(*lease_);
  Epoch epoch{epochs_finished(), now_.steps,
              training_.scoreboard.take_scores(std::string(kTrainPrefix))};
  if (layout_.epoch_length() > layout_.train_size()) {
    epoch.metrics.merge(validation_.scoreboard.take_scores(std::string(kValidationPrefix)));
    if (!std::isfinite(epoch.metrics.at("validation_loss"))) {
      fail<DivergenceError>(
          "the validation loss is not finite after epoch {}; try a lower learning rate or "
          "clip_norm",
          epoch.epoch);
    }
  }
  if (is_best(epoch)) {
    const bool is_final = epoch.epoch == last_epoch() && !trial_.supply.creator;
    const bool are_copies = lease_->backend().device() != Device::cpu();
    models_.keep_as_best(std::move(weights), !is_final && !are_copies);
    now_.best_epoch = epoch.epoch;
  }
  now_.history.push_back(epoch);
  if (trial_.callbacks->on_epoch)
    call(trial_.callbacks->on_epoch, epoch.epoch, std::move(epoch.metrics));
  settle();
}

void TrialRunner::settle() {
  const std::int64_t epochs = epochs_finished();
  const std::int64_t patience = trial_.graph.patience;
  const bool is_done = now_.position % layout_.epoch_length() == 0 &&
                       (now_.was_stopped || epochs >= trial_.graph.epochs ||
                        (patience > 0 && epochs - now_.best_epoch >= patience));
  if (is_done) status_ = Status::done;
  if (error_) status_ = Status::failed;
  has_ended_ = status_ != Status::unfinished || epochs >= options_.last_epoch;
}

void TrialRunner::release() {
  training_.steps.clear();
  validation_.steps.clear();
  session_.reset();
}

std::optional<Model> TrialRunner::snapshot(const Deadline& deadline) {
  const Turn turn(turns_, deadline);
  if (!session_) return std::nullopt;
  const SessionLease session(*session_, deadline);
  return models_.model_of(weights_in(session), true);
}

Checkpoint TrialRunner::capture(const SessionLease& session, bool copies) const {
  Checkpoint checkpoint = now_;
  checkpoint.draws = session.draws();
  for (const Node* variable : trial_.graph.model.graph.state().variables()) {
    if (trial_.graph.trunk.shares(variable->label)) continue;
    checkpoint.variables[variable->label] =
        copies ? session.copy_of(*variable) : session.read(*variable);
  }
  models_.save_best(checkpoint);
  training_.scoreboard.save(std::string(kTrainPrefix), checkpoint.tallies);
  validation_.scoreboard.save(std::string(kValidationPrefix), checkpoint.tallies);
  return checkpoint;
}

std::optional<Checkpoint> TrialRunner::take_checkpoint() {
  const Turn turn(turns_);
  if (!std::exchange(has_moved_, false)) return std::nullopt;
  if (session_) return capture(SessionLease(*session_), true);
  if (now_.variables.empty()) return std::nullopt;
  Checkpoint last = now_;
  now_.variables.clear();
  return last;
}

void TrialRunner::publish() {
  const std::scoped_lock lock(mutex_);
  result_.index = progress_.index = trial_.index;
  progress_.epochs = trial_.graph.epochs;
  progress_.epoch = std::min(epochs_finished() + 1, last_epoch());
  progress_.samples = now_.samples;
  progress_.total_samples = trial_.graph.epochs * layout_.train_size();
  progress_.loss = recent_loss_;
  result_.status = status_;
  if (error_) {
    result_.exception = error_;
    result_.error = message_of(error_);
  }
  if (result_.history.size() == now_.history.size() || !models_.best()) return;
  result_.history.insert(result_.history.end(), now_.history.begin() + std::ssize(result_.history),
                         now_.history.end());
  result_.best_epoch = now_.best_epoch;
  result_.metrics = now_.history[now_.best_epoch - 1].metrics;
  result_.trained = [model = *models_.best()] { return model; };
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
