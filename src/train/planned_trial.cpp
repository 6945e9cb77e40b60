#include "train/planned_trial.h"

#include <algorithm>

#include "base/fail.h"
#include "base/quota.h"
#include "nn/scoreboard.h"
#include "train/feature_store.h"

namespace covey {
namespace {

constexpr std::int64_t kMostCacheBytes = std::int64_t{1} << 30;

/// Counts shared weights for no trial, and each feature's place in the feed for the first.
void count_trunk(PlannedTrial& trial) {
  constexpr std::int64_t kChunksInFeed = 18;
  const Trunk& trunk = trial.graph.trunk;
  if (!trunk.is_shared) return;
  for (const auto& [name, weight] : trunk.weights)
    trial.held_bytes -= static_cast<double>(weight.byte_size());
  FeatureStore& store = *trial.supply.features;
  std::vector<const Node*> features;
  for (const auto& [node, stored] : trunk.features) {
    features.push_back(stored);
    if (!store.is_first_use(*stored)) continue;
    const std::int64_t rows = 3 * trial.graph.batch_size + kChunksInFeed * kTrunkRows;
    trial.held_bytes += static_cast<double>(rows) * static_cast<double>(sample_bytes(*stored));
  }
  if (features.empty()) return;
  trial.step_bytes +=
      run_bytes(trial.graph.model.graph.state(), bind_shapes(signature_of(features)).program,
                trial.supply.environment);
}

}  // namespace

SessionSupply::SessionSupply(const Pool& workers, std::int64_t memory_limit,
                             std::optional<SessionCreator> given)
    : pool(workers),
      environment{resolve_memory_limit(memory_limit), workers.workers()},
      creator(std::move(given)) {
  if (!creator) {
    features =
        std::make_shared<FeatureStore>(std::min(kMostCacheBytes, environment.memory_limit / 4));
  }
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

Session SessionSupply::create(const TrialGraph& trial) const {
  const SessionOptions options{.seed = trial.seed,
                               .pool = pool,
                               .memory_limit = environment.memory_limit,
                               .start_from = trial.start_from};
  const Graph& graph = trial.model.graph;
  Session session = creator ? (*creator)(graph, options)
                            : Session(std::make_shared<SessionCore>(
                                          graph, options, environment.plans, trial.trunk.weights),
                                      std::make_shared<Instruments>());
  SessionCore::Access(*session.core(), {})->environment().plans = environment.plans;
  return session;
}

PlannedTrial::PlannedTrial(const Trial& trial, std::shared_ptr<TrainingData> given,
                           const Ranking& ranking, SessionSupply sessions)
    : data(std::move(given)),
      supply(std::move(sessions)),
      graph(build_trial_graph(trial, *data, ranking, supply.environment.memory_limit,
                              supply.reused())) {
  const GraphState& state = graph.model.graph.state();
  held_bytes = variable_bytes(state, supply.environment.memory_limit);
  for (const Variable& weight : graph.model.graph.scope().parameters())
    held_bytes += static_cast<double>(edge_of(weight).type().byte_size());
  std::vector<Value> outputs = batch_outputs(graph, true);
  std::ranges::copy(batch_outputs(graph, false), std::back_inserter(outputs));
  graph.trunk = find_trunk(graph, outputs, supply.features.get(), data->most_steps() == 0);
  const Signature step =
      graph.signature(batch_outputs(graph, true),
                      {std::min(graph.batch_size, train_size()), data->most_steps()}, true);
  step_bytes = run_bytes(state, bind_shapes(step).program, supply.environment);
  count_trunk(*this);
}

std::vector<Value> batch_outputs(const TrialGraph& graph, bool trains) {
  std::vector<Value> outputs =
      nn::Scoreboard(trains ? graph.training.metrics : graph.model.metrics).values();
  if (trains) outputs.push_back(graph.training.loss);
  return outputs;
}

}  // namespace covey
