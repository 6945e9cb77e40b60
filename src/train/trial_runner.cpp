#include "train/trial_runner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "base/dtype.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/quota.h"
#include "models/model_state.h"

namespace covey {
namespace {

/// Long enough that loading a trial's weights into a core's cache does not matter, and short enough
/// that trials take turns and progress shows.
constexpr std::chrono::milliseconds kStretch{40};

}  // namespace

SessionSupply::SessionSupply(const Pool& workers, std::int64_t memory_limit,
                             std::optional<SessionCreator> given)
    : pool(workers),
      environment{resolve_memory_limit(memory_limit), workers.workers()},
      creator(std::move(given)) {
  if (!reused()) return;
  const std::shared_ptr<SessionCore>& core = creator->reused()->core();
  if (core->is_claimed.exchange(true)) {
    fail<ArgumentError>(
        "another trial is training the session that is to be reused; wait for it, or use "
        "new_session");
  }
  claim = {core.get(), [core](void*) { core->is_claimed = false; }};
}

std::optional<Graph> SessionSupply::reused() const {
  return creator && creator->reused() ? std::optional(creator->reused()->graph()) : std::nullopt;
}

void merge_news(TrialResult& result, TrialResult news) {
  result.history.insert(result.history.end(), news.history.begin(), news.history.end());
  news.history = std::move(result.history);
  news.settings = std::move(result.settings);
  news.index = result.index;
  result = std::move(news);
}

TrialRunner::TrialRunner(TrialGraph graph, const data::Dataset& dataset, SessionSupply supply)
    : graph_(std::move(graph)),
      train_size_(dataset.train.size()),
      epoch_length_(dataset.epoch_length()),
      supply_(std::move(supply)),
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
  double held = variable_bytes(state, supply_.environment.memory_limit);
  for (const Variable& weight : graph_.model.graph.scope().parameters()) {
    held += static_cast<double>(edge_of(weight).type().byte_size());
  }
  const Signature step =
      graph_.signature(outputs_of(training_), std::min(graph_.batch_size, train_size_), true);
  return {held, run_bytes(state, bind_shapes(step).program, supply_.environment)};
}

std::int64_t TrialRunner::batch_end() const {
  const std::int64_t place = position_ % epoch_length_;
  return position_ +
         std::min(graph_.batch_size, (place < train_size_ ? train_size_ : epoch_length_) - place);
}

void TrialRunner::start(const data::Feed& feed) {
  const SessionOptions options{.seed = graph_.seed,
                               .pool = supply_.pool,
                               .memory_limit = supply_.environment.memory_limit,
                               .start_from = std::exchange(graph_.start_from, {})};
  const Graph& graph = graph_.model.graph;
  const std::shared_ptr<PlanCache>& plans = supply_.environment.plans;
  session_ = supply_.creator ? (*supply_.creator)(graph, options)
                             : Session(std::make_shared<SessionCore>(graph, options, plans),
                                       std::make_shared<Instruments>());
  SessionCore::Access(*session_->core(), {})->environment().plans = plans;

  feed.view(position_, fields_);
  std::vector<FedInput> first_batch;
  for (const auto& [name, input] : graph_.model.inputs) {
    const Shape shape = input.shape().with(0, batch_end() - position_);
    first_batch.push_back(
        {input, Tensor::borrow(input.dtype(), shape, fields_[first_batch.size()])});
  }
  session_->core()->initialize({}, first_batch, session_->core()->deadline({}));
}

void TrialRunner::advance(const data::Feed& feed, std::int64_t limit, Workspace& workspace,
                          const std::stop_token& stop) {
  if (stop.stop_requested()) return;
  try {
    const Turn turn(turns_);
    if (!session_) start(feed);
    const SessionCore::Access state(*session_->core(), {});
    const Loan loan{workspace, session_->core()->pool(), session_->instruments().observers};
    const auto deadline = std::chrono::steady_clock::now() + kStretch;
    while (!has_ended() && batch_end() <= limit && !stop.stop_requested()) {
      run_batch(*state, feed, loan);
      if (position_ % epoch_length_ == 0) finish_epoch(*state);
      if (std::chrono::steady_clock::now() > deadline) break;
    }
  } catch (...) {
    return fail_with(std::current_exception());
  }
  if (has_ended()) release();
}

std::optional<Model> TrialRunner::snapshot(const Deadline& deadline) {
  const Turn turn(turns_, deadline);
  if (!session_) return std::nullopt;
  const SessionCore::Access state(*session_->core(), deadline);
  NamedTensors weights = weights_in(*state);
  for (auto& [name, weight] : weights) weight = weight.clone();
  return Model(std::make_shared<ModelState>(model_graph_, std::move(weights)));
}

void TrialRunner::run_batch(SessionState& state, const data::Feed& feed, const Loan& loan) {
  Phase& phase = position_ % epoch_length_ < train_size_ ? training_ : validation_;
  const std::int64_t rows = batch_end() - position_;
  Batch& batch = phase.batches[rows];
  if (!batch.run.plan) {
    batch.run = state.prepare(graph_.signature(outputs_of(phase), rows, phase.trains),
                              session_->instruments().compile);
    batch.outputs = batch.run.allocate_outputs();
  }
  feed.view(position_, fields_);
  state.run(batch.run, fields_, batch.outputs, loan);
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

/// The session's own memory of the model's weights, which must be finite.
NamedTensors TrialRunner::weights_in(const SessionState& state) {
  if (!model_graph_) {
    model_graph_ = std::make_shared<const ModelGraph>(extract_model_graph(
        graph_.model, [&](const Node& variable) { return state.value_of(variable).clone(); }));
  }
  NamedTensors weights;
  for (const Node* variable : model_graph_->graph.state().variables()) {
    const std::string& name = variable->label;
    const Tensor& value = weights[name] =
        state.value_of(*state.graph().state().find_variable(name));
    if (find_not_finite(value) >= 0) {
      fail<DivergenceError>(
          "{} is no longer finite after epoch {}; try a lower learning rate or clip_norm", name,
          divide_up(position_, epoch_length_));
    }
  }
  return weights;
}

void TrialRunner::finish_epoch(const SessionState& state) {
  NamedTensors weights = weights_in(state);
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
  // On a small validation set, many epochs have the same accuracy.
  const std::string loss = Ranking{"loss", graph_.ranking.on_validation}.full_name();
  const auto wins_tie = [&] {
    return epoch.metrics.at(metric) == news_.metrics.at(metric) &&
           epoch.metrics.at(loss) < news_.metrics.at(loss);
  };
  if (news_.best_epoch == 0 || std::isnan(news_.metrics.at(metric)) ||
      is_better(epoch.metrics.at(metric), news_.metrics.at(metric), goal) || wins_tie()) {
    // A creator may have kept the session, and go on changing it.
    const bool is_final = is_last && !supply_.creator;
    for (auto& [name, weight] : weights) weight = is_final ? weight : weight.clone();
    news_.trained = Model(std::make_shared<ModelState>(model_graph_, std::move(weights)));
    news_.best_epoch = epoch.epoch;
    news_.metrics = epoch.metrics;
  }
  news_.history.push_back(std::move(epoch));
  if (is_last) news_.status = Status::done;
}

void TrialRunner::fail_with(const std::exception_ptr& error) {
  news_.exception = error;
  news_.error = message_of(error);
  news_.trained.reset();
  news_.status = Status::failed;
  release();
}

void TrialRunner::release() {
  const Turn turn(turns_);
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
