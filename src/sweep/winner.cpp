#include "sweep/winner.h"

#include "base/integers.h"
#include "data/tables/coding.h"
#include "models/model_state.h"
#include "sweep/diagnostics.h"
#include "sweep/winning_trials.h"

namespace covey {
namespace {

/// Whether its output is a row of numbers that is short enough to keep for each sample.
bool gives_short_rows(const ModelGraph& model) {
  constexpr std::int64_t kMostOutputs = 200;
  if (model.raw_output.empty()) return false;
  const Shape row = model.outputs.begin()->second.shape().slice(1);
  return row.rank() <= 1 && row.is_known() && row.size() <= kMostOutputs &&
         model.inputs.at(std::string(data::kTargetField)).shape().slice(1).is_known();
}

/// A part of the training data of a model that had no other.
Exam on_training_data(const Model& model, const data::Source& train) {
  constexpr std::int64_t kMostSamples = 10'000;
  return {model, train.shard(divide_up(train.size(), kMostSamples), 0)};
}

}  // namespace

void check_test_data(const BuiltTrial& trial) {
  const ModelGraph& model = trial.graph.model;
  const std::optional<data::Source>& test = trial.data->test();
  if (!test || !model.target_kind) return;
  data::require_finite(*test, data::require_field(*test, data::kInputField));
  data::survey(*test, data::kTargetField).require(*model.target_kind, std::ssize(model.classes));
}

Findings examine_winner(detail::Outcome& outcome, const TrialSet& trials, bool wanted) {
  const Results results(outcome);
  const std::vector<std::size_t> winners = winning_trials(results);
  const BuiltTrial& first = *trials[winners[0]];
  const ModelGraph& graph = first.graph.model;
  const PredictOptions options = first.predict_options();
  const std::optional<data::Source>& test = first.data->test();
  if (test) {
    for (const auto& [name, score] : results.model().evaluate(*test, options))
      outcome.test["test_" + name] = score;
  }
  if (!gives_short_rows(graph)) return {};

  const bool has_validation = first.data->dataset().validation.has_value();
  const bool keeps_held_out =
      has_validation && (!outcome.shares.empty() || results[winners[0]].fold ||
                         graph.preprocessing.find<data::TableCoding>());
  std::optional<Predictions> predictions;
  if (keeps_held_out || (wanted && has_validation && !test))
    predictions.emplace(held_out_exams(results, trials, winners), options);
  if (keeps_held_out) outcome.held_out = predictions->to_tensors();
  if (!wanted) return {};

  Findings findings{.held_out = keeps_held_out ? predictions->to_csv() : ""};
  if (test) predictions.emplace(std::vector{Exam{results.model(), *test}}, options);
  if (predictions) {
    const std::string data = test ? "test" : "validation";
    findings.confusion = confusion_of(*predictions, data);
    findings.diagnostics = diagnostics_json(*predictions, data, options);
  } else if (!graph.classes.empty()) {
    const Exam exam = on_training_data(results.model(), first.data->dataset().train);
    findings.confusion = confusion_of(Predictions({exam}, options), "training");
  }
  return findings;
}

}  // namespace covey
