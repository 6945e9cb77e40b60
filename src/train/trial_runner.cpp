#include "train/trial_runner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "base/dtype.h"
#include "base/fail.h"
#include "models/model_state.h"

namespace covey {
namespace {

/// Long enough that loading a trial's weights into a core's cache does not matter, and short enough
/// that trials take turns and progress shows.
constexpr std::chrono::milliseconds kStretch{40};

}  // namespace

TrialRunner::TrialRunner(TrialGraph graph, const data::Dataset& dataset, Environment environment)
    : graph_(std::move(graph)),
      train_size_(dataset.train.size()),
      epoch_length_(dataset.epoch_length()),
      environment_(std::move(environment)),
      training_{nn::Scoreboard(graph_.training.metrics), true},
      validation_{nn::Scoreboard(graph_.model.metrics), false},
      fields_(graph_.model.inputs.size()) {}

std::vector<Value> TrialRunner::outputs_of(const Phase& phase) const {
  std::vector<Value> outputs = phase.scoreboard.values();
  if (phase.trains) outputs.push_back(graph_.training.loss);
  return outputs;
}

TrialRunner::Footprint TrialRunner::footprint() const {
  const GraphState& state = graph_.model.graph.state();
  double held = variable_bytes(state, environment_.memory_limit);
  for (const Variable& weight : graph_.model.graph.scope().parameters()) {
    held += static_cast<double>(edge_of(weight).type().byte_size());
  }
  const Signature step =
      graph_.signature(outputs_of(training_), std::min(graph_.batch_size, train_size_), true);
  return {held, run_bytes(state, bind_shapes(step).program, environment_)};
}

std::int64_t TrialRunner::batch_end() const {
  const std::int64_t place = position_ % epoch_length_;
  return position_ +
         std::min(graph_.batch_size, (place < train_size_ ? train_size_ : epoch_length_) - place);
}

void TrialRunner::advance(const data::Feed& feed, std::int64_t limit, const Loan& loan,
                          const std::stop_token& stop) {
  try {
    if (!session_) session_.emplace(graph_.model.graph, graph_.seed, environment_).initialize(loan);
    const auto deadline = std::chrono::steady_clock::now() + kStretch;
    while (!has_ended() && batch_end() <= limit && !stop.stop_requested()) {
      run_batch(feed, loan);
      if (position_ % epoch_length_ == 0) finish_epoch();
      if (std::chrono::steady_clock::now() > deadline) break;
    }
  } catch (...) {
    fail_with(std::current_exception());
  }
}

void TrialRunner::run_batch(const data::Feed& feed, const Loan& loan) {
  Phase& phase = position_ % epoch_length_ < train_size_ ? training_ : validation_;
  const std::int64_t rows = batch_end() - position_;
  Batch& batch = phase.batches[rows];
  if (!batch.run.plan) {
    batch.run = session_->prepare(graph_.signature(outputs_of(phase), rows, phase.trains));
    batch.outputs = batch.run.allocate_outputs();
  }
  feed.view(position_, fields_);
  session_->run(batch.run, fields_, batch.outputs, loan);
  phase.scoreboard.add(batch.outputs);
  if (phase.trains) {
    ++steps_;
    samples_trained_ += rows;
    if (const double loss = batch.outputs.back().item(); !std::isfinite(loss)) {
      fail<DivergenceError>(
          "the loss is {} at step {}, in epoch {}; try a lower learning rate or clip_norm",
          std::isnan(loss) ? "NaN" : "infinite", steps_, position_ / epoch_length_ + 1);
    }
  }
  position_ += rows;
}

NamedTensors TrialRunner::finite_weights() const {
  NamedTensors weights;
  for (const Variable& variable : graph_.model.graph.scope().variables()) {
    if (model_graph_->graph.state().find_variable(variable.name()) == nullptr) continue;
    const Tensor& value = weights[variable.name()] = session_->value_of(variable);
    if (find_not_finite(value) >= 0) {
      fail<DivergenceError>(
          "{} is no longer finite after epoch {}; try a lower learning rate or clip_norm",
          variable.name(), position_ / epoch_length_);
    }
  }
  return weights;
}

void TrialRunner::finish_epoch() {
  // The model gets the graph as it would be loaded, without the training side.
  if (!model_graph_)
    model_graph_ =
        std::make_shared<const ModelGraph>(decode_model_graph(encode_model_graph(graph_.model)));
  NamedTensors weights = finite_weights();
  Epoch epoch{position_ / epoch_length_, steps_,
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

  const bool is_last = epoch.epoch == graph_.epochs;
  const std::string metric = graph_.ranking.full_name();
  const nn::Goal goal = graph_.model.metrics.at(graph_.ranking.metric).goal;
  if (news_.best_epoch == 0 || std::isnan(news_.metrics.at(metric)) ||
      is_better(epoch.metrics.at(metric), news_.metrics.at(metric), goal)) {
    for (auto& [name, weight] : weights) weight = is_last ? weight : weight.clone();
    news_.trained = Model(std::make_shared<ModelState>(model_graph_, std::move(weights)));
    news_.best_epoch = epoch.epoch;
    news_.metrics = epoch.metrics;
  }
  news_.history.push_back(std::move(epoch));
  if (is_last) end(Status::done);
}

void TrialRunner::fail_with(const std::exception_ptr& error) {
  news_.exception = error;
  news_.error = message_of(error);
  news_.trained.reset();
  end(Status::failed);
}

void TrialRunner::end(Status status) {
  news_.status = status;
  training_.batches.clear();
  validation_.batches.clear();
  session_.reset();
}

std::optional<TrialResult> TrialRunner::take_news() {
  if (news_.history.empty() && !has_ended()) return std::nullopt;
  std::vector<Epoch> history = std::exchange(news_.history, {});
  TrialResult news = news_;
  news.history = std::move(history);
  return news;
}

}  // namespace covey
