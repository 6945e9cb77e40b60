#include "train/epoch_scores.h"

#include <cmath>

#include "base/fail.h"
#include "nn/goal.h"

namespace covey {

EpochScores::EpochScores(const TrialGraph& graph)
    : graph_(graph), training_(graph.training.metrics), validation_(graph.model.metrics) {}

Metrics EpochScores::of_step(std::span<const std::vector<Tensor>> shards) const {
  nn::Scoreboard own(graph_.training.metrics);
  for (const std::vector<Tensor>& outputs : shards) own.add(outputs);
  return own.take_scores(std::string(kTrainPrefix));
}

Metrics EpochScores::finish(std::int64_t epoch, bool has_validation) {
  Metrics scores = training_.take_scores(std::string(kTrainPrefix));
  if (!has_validation) return scores;
  scores.merge(validation_.take_scores(std::string(kValidationPrefix)));
  if (!std::isfinite(scores.at("validation_loss"))) {
    fail<DivergenceError>(
        "the validation loss is not finite after epoch {}; try a lower learning rate or clip_norm",
        epoch);
  }
  return scores;
}

bool EpochScores::are_better(const Metrics& scores, const Metrics& best) const {
  const Ranking& ranking = graph_.ranking;
  if (ranking.prefers_latest) return true;
  const double score = scores.at(ranking.full_name());
  const double record = best.at(ranking.full_name());
  // On a small validation set, many epochs have the same accuracy.
  const std::string loss = Ranking{"loss", ranking.on_validation}.full_name();
  if (score == record) return scores.at(loss) < best.at(loss);
  return std::isnan(record) || nn::is_better(score, record, graph_.goal());
}

void EpochScores::save(NamedTensors& tallies) const {
  training_.save(std::string(kTrainPrefix), tallies);
  validation_.save(std::string(kValidationPrefix), tallies);
}

void EpochScores::restore(const NamedTensors& tallies) {
  training_.restore(std::string(kTrainPrefix), tallies);
  validation_.restore(std::string(kValidationPrefix), tallies);
}

}  // namespace covey
