#include "train/planned_trial.h"

#include <algorithm>

#include "base/fail.h"
#include "base/quota.h"
#include "nn/scoreboard.h"

namespace covey {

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

Session SessionSupply::create(const TrialGraph& trial) const {
  const SessionOptions options{.seed = trial.seed,
                               .pool = pool,
                               .memory_limit = environment.memory_limit,
                               .start_from = trial.start_from};
  const Graph& graph = trial.model.graph;
  Session session = creator
                        ? (*creator)(graph, options)
                        : Session(std::make_shared<SessionCore>(graph, options, environment.plans),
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
  const Signature step =
      graph.signature(batch_outputs(graph, true), std::min(graph.batch_size, train_size()), true);
  step_bytes = run_bytes(state, bind_shapes(step).program, supply.environment);
}

std::vector<Value> batch_outputs(const TrialGraph& graph, bool trains) {
  std::vector<Value> outputs =
      nn::Scoreboard(trains ? graph.training.metrics : graph.model.metrics).values();
  if (trains) outputs.push_back(graph.training.loss);
  return outputs;
}

}  // namespace covey
