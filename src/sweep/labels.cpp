#include "sweep/labels.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/number_parts.h"
#include "train/supervised.h"

namespace covey {
namespace {

std::vector<const TrainingData*> speakers_among(
    const std::vector<std::shared_ptr<TrainingData>>& data, std::int64_t folds) {
  std::vector<const TrainingData*> speakers;
  std::set<const TrainingData*> seen;
  for (std::size_t index = 0; index < data.size(); index += std::max<std::int64_t>(folds, 1)) {
    if (seen.insert(data[index].get()).second) speakers.push_back(data[index].get());
  }
  return speakers;
}

}  // namespace

Ranking choose_ranking(const std::string& metric, const std::optional<nn::Goal>& goal,
                       const Trial& trial, TrainingData& data) {
  const bool has_validation = data.dataset().validation.has_value();
  Ranking ranking{"loss", has_validation};
  if (!metric.empty()) {
    ranking = Ranking::parse(metric, has_validation);
  } else if (trial.model) {
    const data::Survey& targets = data.targets().front();
    ranking.metric = usual_metric(resolve_loss(trial.loss, targets), targets);
  }
  ranking.goal = goal;
  return ranking;
}

Settings settings_of(const Trial& trial) {
  if (!trial.settings.empty()) return trial.settings;
  const double rate =
      std::visit([](const auto& optimizer) { return optimizer.learning_rate; }, trial.optimizer);
  return {{"learning_rate", rate},
          {"batch_size", trial.batch_size},
          {"epochs", trial.epochs},
          {"seed", trial.seed}};
}

std::vector<std::string> notes_of(const std::vector<std::shared_ptr<TrainingData>>& data,
                                  std::int64_t folds) {
  std::vector<std::string> lines;
  constexpr std::int64_t kMostNotes = 200;
  std::set<std::vector<std::string>> said;
  for (const TrainingData* each : speakers_among(data, folds)) {
    const std::vector<std::string> notes = each->notes();
    // Settings that only code their numbers in other ways would repeat every column.
    std::vector<std::string> gist = notes;
    for (std::string& line : gist) line = line.substr(0, line.find(data::kCodedAs));
    if (!said.insert(gist).second) continue;
    const std::int64_t shown = std::min(std::ssize(notes), kMostNotes);
    lines.insert(lines.end(), notes.begin(), notes.begin() + shown);
    if (shown < std::ssize(notes))
      lines.push_back(fmt::format("  and {} more, which covey inspect shows",
                                  count_of(std::ssize(notes) - shown, "line")));
  }
  return lines;
}

std::vector<std::string> warnings_of(const std::vector<std::shared_ptr<TrainingData>>& data,
                                     std::int64_t folds) {
  std::vector<std::string> lines;
  for (const TrainingData* each : speakers_among(data, folds)) {
    for (std::string& line : each->warnings()) {
      if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace covey
