#include "train/trial_runner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"

namespace covey {

TrialRunner::TrialRunner(BuiltTrial trial, const Options& options, std::optional<Checkpoint> from)
    : trial_(std::move(trial)),
      options_(options),
      layout_(trial_),
      monitor_(trial_, last_epoch()),
      models_(trial_.graph),
      scores_(trial_.graph) {
  if (from) restore(std::move(*from));
  if (trial_.graph.shards > 1)
    sharded_ = std::make_unique<ShardedSteps>(trial_.graph, layout_, options.team);
  first_batch_end_ = batch_end();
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
  scores_.restore(std::exchange(now_.tallies, {}));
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
  lock_.emplace(fair_mutex_);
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
    Step& step = steps_.try_emplace({trains, size}, Step{size, trains}).first->second;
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
    move_on(step.size.rows, step.trains, {&step.outputs, 1});
  });
}

void TrialRunner::step_in_shards(const data::Feed& feed, Stream& stream,
                                 const std::stop_token& stop) {
  std::vector<std::vector<Tensor>> outputs;
  try {
    outputs = sharded_->take(feed, now_.position, *lease_, stream, stop);
  } catch (const StoppedError&) {
    has_ended_ = true;
    return;
  } catch (...) {
    return fail_step(std::current_exception());
  }
  attempt([&] { move_on(batch_end() - now_.position, layout_.trains_at(now_.position), outputs); });
}

void TrialRunner::move_on(std::int64_t rows, bool trains, Outputs outputs) {
  for (const std::vector<Tensor>& own : outputs) scores_.add(own, trains);
  has_moved_ = true;
  now_.position += rows;
  if (trains) finish_training_step(rows, outputs);
  if (now_.position % layout_.epoch_length() == 0) finish_epoch();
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
  lock_.reset();
}

void TrialRunner::fail_with(const std::exception_ptr& error) {
  const FairLock lock(fair_mutex_);
  error_ = error;
  settle();
  release();
  publish();
}

std::int64_t TrialRunner::latest_epoch() const {
  return divide_up(now_.position, layout_.epoch_length());
}

void TrialRunner::finish_training_step(std::int64_t rows, Outputs outputs) {
  ++now_.steps;
  now_.samples += rows;
  const std::int64_t epoch = latest_epoch();
  double loss = 0;
  for (const std::vector<Tensor>& own : outputs)
    loss += own.back().item() / static_cast<double>(outputs.size());
  if (!std::isfinite(loss)) {
    fail<DivergenceError>(
        "the loss is {} at step {}, in epoch {}; try a lower learning rate or clip_norm",
        std::isnan(loss) ? "NaN" : "infinite", now_.steps, epoch);
  }
  monitor_.add_loss(loss);
  if (!trial_.callbacks->on_step) return;
  call(trial_.callbacks->on_step, epoch, scores_.of_step(outputs));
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

NamedTensors TrialRunner::weights_in(const SessionLease& session) {
  return models_.weights_in([&](const Node& variable) { return session.read(variable); },
                            latest_epoch());
}

void TrialRunner::finish_epoch() {
  NamedTensors weights = weights_in(*lease_);
  const bool has_validation = layout_.epoch_length() > layout_.train_size();
  Epoch epoch{epochs_finished(), now_.steps, scores_.finish(epochs_finished(), has_validation)};
  if (now_.best_epoch == 0 ||
      scores_.are_better(epoch.metrics, now_.history[now_.best_epoch - 1].metrics)) {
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
  if (sharded_) {
    sharded_->team().leave(
        error_ ? message_of(error_)
        : status_ == Status::done
            ? "the trial is done on one rank alone; callbacks must act alike on all"
            : "");
    sharded_->release();
  }
  steps_.clear();
  session_.reset();
}

std::optional<Model> TrialRunner::snapshot(const Deadline& deadline) {
  const FairLock lock(fair_mutex_, deadline);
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
  scores_.save(checkpoint.tallies);
  return checkpoint;
}

std::optional<Checkpoint> TrialRunner::take_checkpoint() {
  const FairLock lock(fair_mutex_);
  if (!std::exchange(has_moved_, false)) return std::nullopt;
  if (session_) return capture(SessionLease(*session_), true);
  if (now_.variables.empty()) return std::nullopt;
  Checkpoint last = now_;
  now_.variables.clear();
  return last;
}

}  // namespace covey
