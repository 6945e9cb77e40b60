#include "train/trial_runner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "data/sequences.h"
#include "nn/goal.h"

namespace covey {
namespace {

/// Long enough that loading a trial's weights into a core's cache does not matter, and short enough
/// that trials take turns and progress shows.
constexpr std::chrono::milliseconds kStretch{40};

}  // namespace

TrialRunner::TrialRunner(PlannedTrial trial, const Options& options, std::optional<Checkpoint> from)
    : trial_(std::move(trial)),
      options_(options),
      train_size_(trial_.train_size()),
      epoch_length_(trial_.data->dataset().epoch_length()),
      training_{nn::Scoreboard(trial_.graph.training.metrics), true},
      validation_{nn::Scoreboard(trial_.graph.model.metrics), false} {
  if (from) restore(std::move(*from));
  settle();
  publish();
}

std::int64_t TrialRunner::batch_end() const {
  const std::int64_t place = now_.position % epoch_length_;
  const std::int64_t left = (place < train_size_ ? train_size_ : epoch_length_) - place;
  return now_.position + std::min(trial_.graph.batch_size, left);
}

BatchSize TrialRunner::view(const data::Feed& feed) {
  fields_.resize(columns_.size());
  std::ranges::transform(columns_, fields_.begin(),
                         [&](std::size_t column) { return feed.view(now_.position, column); });
  const std::int64_t rows = batch_end() - now_.position;
  const std::int64_t most_steps = trial_.data->most_steps();
  if (most_steps == 0) return {rows};

  const std::vector<data::Field>& fields = trial_.data->dataset().train.fields();
  const auto* lengths =
      reinterpret_cast<const std::int64_t*>(feed.view(now_.position, fields.size()));
  const std::int64_t steps = data::padded_length(*std::max_element(lengths, lengths + rows));
  trimmed_.resize(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!data::is_sequence(fields[i])) continue;
    const std::size_t step_bytes = fields[i].shape.slice(1).size() * size_of(fields[i].dtype);
    trimmed_[i].resize(rows * steps * step_bytes);
    for (std::int64_t row = 0; row < rows; ++row)
      std::copy_n(fields_[i] + row * most_steps * step_bytes, steps * step_bytes,
                  &trimmed_[i][row * steps * step_bytes]);
    fields_[i] = trimmed_[i].data();
  }
  return {rows, steps};
}

void TrialRunner::start(const data::Feed& feed) {
  const Session session = trial_.supply.create(trial_.graph);
  if (now_.position > 0) {
    const SessionCore::Access state(*session.core(), {});
    for (const auto& [name, value] : std::exchange(now_.variables, {}))
      state->assign(*state->graph().state().find_variable(name), value);
    state->set_draws(now_.draws);
  }
  const BatchSize size = view(feed);
  std::vector<FedInput> first_batch;
  for (const auto& [name, input] : trial_.graph.model.inputs) {
    if (!trial_.graph.trunk.features.empty()) break;  // Then no variable starts from the data.
    first_batch.push_back(
        {input, Tensor::borrow(input.dtype(), size.shape_of(input), fields_[first_batch.size()])});
  }
  session.core()->initialize({}, first_batch, session.core()->deadline({}));
  session_ = session;
}

void TrialRunner::advance(const data::Feed& feed, std::int64_t limit, Workspace& workspace,
                          const std::stop_token& stop) {
  if (stop.stop_requested()) return;
  const Turn turn(turns_);
  try {
    if (!session_) start(feed);
    const SessionCore::Access state(*session_->core(), {});
    const Loan loan{workspace, session_->core()->pool(), session_->instruments().observers};
    const auto deadline = std::chrono::steady_clock::now() + kStretch;
    while (!has_ended_ && batch_end() <= limit && !stop.stop_requested()) {
      run_batch(*state, feed, loan);
      if (now_.position % epoch_length_ == 0) finish_epoch(*state);
      if (std::chrono::steady_clock::now() > deadline) break;
    }
    // A creator may have kept the session, and go on changing it.
    if (has_ended_ && (status_ != Status::done || options_.saves_the_end))
      now_ = capture(*state, trial_.supply.creator.has_value());
  } catch (...) {
    error_ = std::current_exception();
    settle();
  }
  if (has_ended_) release();
  publish();
}

void TrialRunner::fail_with(const std::exception_ptr& error) {
  const Turn turn(turns_);
  error_ = error;
  settle();
  release();
  publish();
}

void TrialRunner::run_batch(SessionState& state, const data::Feed& feed, const Loan& loan) {
  Phase& phase = now_.position % epoch_length_ < train_size_ ? training_ : validation_;
  const BatchSize size = view(feed);
  Batch& batch = phase.batches[size];
  if (!batch.run.plan) {
    const TrialGraph& graph = trial_.graph;
    batch.run =
        state.prepare(graph.signature(batch_outputs(graph, phase.trains), size, phase.trains),
                      session_->instruments().compile);
    batch.outputs = batch.run.allocate_outputs();
  }
  state.run(batch.run, fields_, batch.outputs, loan);
  phase.scoreboard.add(batch.outputs);
  has_moved_ = true;
  now_.position += size.rows;
  if (phase.trains) finish_step(state, batch, size.rows);
}

void TrialRunner::finish_step(SessionState& state, const Batch& batch, std::int64_t rows) {
  constexpr double kWeightOfLatest = 0.02;
  ++now_.steps;
  now_.samples += rows;
  const std::int64_t epoch = divide_up(now_.position, epoch_length_);
  const double loss = batch.outputs.back().item();
  if (!std::isfinite(loss)) {
    fail<DivergenceError>(
        "the loss is {} at step {}, in epoch {}; try a lower learning rate or clip_norm",
        std::isnan(loss) ? "NaN" : "infinite", now_.steps, epoch);
  }
  recent_loss_ = std::lerp(recent_loss_.value_or(loss), loss, kWeightOfLatest);
  if (!trial_.callbacks->on_step) return;
  nn::Scoreboard own(trial_.graph.training.metrics);
  own.add(batch.outputs);
  call(trial_.callbacks->on_step, epoch, own.take_scores(std::string(kTrainPrefix)), state);
  if (now_.was_stopped) now_.position = (epoch - 1) * epoch_length_ + train_size_;
}

void TrialRunner::call(const TrialCallback& callback, std::int64_t epoch, Metrics metrics,
                       SessionState& state) {
  const Node& rate = *trial_.graph.learning_rate;
  TrialControl control{trial_.index, epoch, now_.steps, std::move(metrics),
                       state.value_of(rate).item()};
  callback(control);
  kNotNegative.check("the learning_rate that a callback sets", control.learning_rate);
  state.assign(rate, Tensor::scalar(control.learning_rate).to(DType::f32));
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

void TrialRunner::finish_epoch(SessionState& state) {
  NamedTensors weights = weights_in([&](const Node& variable) { return state.value_of(variable); });
  Epoch epoch{epochs_finished(), now_.steps,
              training_.scoreboard.take_scores(std::string(kTrainPrefix))};
  if (epoch_length_ > train_size_) {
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
    best_ = model_of(std::move(weights), !is_final);
    now_.best_epoch = epoch.epoch;
  }
  now_.history.push_back(epoch);
  if (trial_.callbacks->on_epoch)
    call(trial_.callbacks->on_epoch, epoch.epoch, std::move(epoch.metrics), state);
  settle();
}

void TrialRunner::settle() {
  const std::int64_t epochs = epochs_finished();
  const std::int64_t patience = trial_.graph.patience;
  const bool is_done = now_.position % epoch_length_ == 0 &&
                       (now_.was_stopped || epochs >= trial_.graph.epochs ||
                        (patience > 0 && epochs - now_.best_epoch >= patience));
  if (is_done) status_ = Status::done;
  if (error_) status_ = Status::failed;
  has_ended_ = status_ != Status::unfinished || epochs >= options_.last_epoch;
}

void TrialRunner::release() {
  training_.batches.clear();
  validation_.batches.clear();
  trimmed_.clear();
  session_.reset();
}

}  // namespace covey
