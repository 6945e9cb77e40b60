#include "sweep/greedy.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "data/sample_reader.h"
#include "models/average.h"
#include "models/output_scorer.h"
#include "models/prediction_csv.h"
#include "nn/goal.h"
#include "sweep/display.h"
#include "sweep/predictions.h"

namespace covey {
namespace {

constexpr int kPicks = 20;

/// Each has all its held-out predictions in memory, and is scored once for each pick.
constexpr std::size_t kMostContenders = 32;

bool have_same_samples(const data::Source& a, const data::Source& b) {
  if (a.size() != b.size() || data::name_of(a) != data::name_of(b)) return false;
  for (std::int64_t index = 0; index < a.size(); ++index) {
    if (a.reader().number_of(index) != b.reader().number_of(index)) return false;
  }
  return true;
}

/// Empty if nothing keeps them from being mixed.
std::string_view difference_between(const BuiltTrial& a, const BuiltTrial& b) {
  const ModelGraph& one = a.graph.model;
  const ModelGraph& other = b.graph.model;
  if (one.outputs.begin()->second.shape() != other.outputs.begin()->second.shape() ||
      one.classes != other.classes || one.quantiles != other.quantiles ||
      target_names(one) != target_names(other))
    return "predict different things";
  const bool is_alike = a.data == b.data || have_same_samples(*a.data->dataset().validation,
                                                              *b.data->dataset().validation);
  return is_alike ? "" : "are validated on different samples";
}

/// The best settings whose trials all have models.
std::vector<const Group*> contenders_in(const Results& results) {
  std::vector<const Group*> groups;
  for (const Group& group : results.groups()) {
    if (group.status != Status::failed && !group.mean.empty() && groups.size() < kMostContenders)
      groups.push_back(&group);
  }
  return groups;
}

}  // namespace

void require_mixable(const TrialSet& trials, const detail::Outcome& outcome) {
  std::map<std::optional<std::int64_t>, const BuiltTrial*> firsts;
  for (const TrialResult& result : outcome.trials) {
    const BuiltTrial* trial = trials[result.index];
    if (trial == nullptr) continue;
    if (!trial->graph.ranking.on_validation)
      fail<ArgumentError>(
          "a greedy ensemble needs folds or validation data, and a metric on those");
    const ModelGraph& model = trial->graph.model;
    if (model.raw_output.empty() || !model.raw_output.shape().slice(1).is_known() ||
        model.raw_output.shape().rank() != 2) {
      fail<ArgumentError>(
          "a greedy ensemble needs trials with a model, not an objective, that gives a row of "
          "numbers for each sample, and not one for each pixel or step");
    }
    const BuiltTrial& first = *firsts.try_emplace(result.fold, trial).first->second;
    if (const std::string_view difference = difference_between(first, *trial);
        !difference.empty()) {
      fail<ArgumentError>("a greedy ensemble cannot mix trials {} and {}, which {}",
                          trial_id(first.index), trial_id(trial->index), difference);
    }
  }
}

Mix choose_mix(const Results& results, const TrialSet& trials) {
  const std::vector<const Group*> groups = contenders_in(results);
  const BuiltTrial& leader = *trials[groups[0]->trials[0]];
  const PredictOptions options = leader.predict_options();
  const Predictions first(held_out_exams(results, trials, groups[0]->trials), options);
  const std::string& name = first.graph().outputs.begin()->first;
  std::vector<NamedTensors> outputs = {{{name, first.outputs}}};
  for (const Group* group : std::span(groups).subspan(1))
    outputs.push_back(
        {{name, Predictions(held_out_exams(results, trials, group->trials), options).outputs}});

  const std::string& metric = leader.graph.ranking.metric;
  const OutputScorer scorer(first.graph(), metric);
  if (scorer.metrics().empty())
    fail<ArgumentError>("{} needs more than a model's output, so it cannot choose a mix", metric);
  std::vector<double> picks(groups.size());
  std::vector<double> best_picks;
  double best_score = NAN;
  for (int count = 1; count <= kPicks; ++count) {
    std::size_t chosen = 0;
    double chosen_score = NAN;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      ++picks[i];
      const double score = scorer.score(mean_of(outputs, picks), first.truth, options).at(metric);
      --picks[i];
      if (!nn::is_better(score, chosen_score, results.goal())) continue;
      chosen = i;
      chosen_score = score;
    }
    ++picks[chosen];
    if (count > 1 && !nn::is_better(chosen_score, best_score, results.goal())) continue;
    best_picks = picks;
    best_score = chosen_score;
  }

  const double total = std::accumulate(best_picks.begin(), best_picks.end(), 0.0);
  Mix mix{std::vector<double>(results.size()), {}};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (const std::size_t index : groups[i]->trials)
      mix.shares[index] = best_picks[i] / total / static_cast<double>(groups[i]->trials.size());
  }
  Metrics scores =
      OutputScorer(first.graph()).score(mean_of(outputs, best_picks), first.truth, options);
  // It is in the units of one fold's deviation.
  if (!first.graph().preprocessing.target_means.empty() &&
      first.graph().target_kind == data::TargetKind::numbers && metric != "loss")
    scores.erase("loss");
  for (const auto& [own, score] : scores) mix.scores[std::string(kValidationPrefix) + own] = score;
  return mix;
}

}  // namespace covey
