#include "config/table_recipe.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.h"
#include "base/wording.h"
#include "data/sample_reader.h"
#include "data/survey.h"
#include "data/tables/cell_text.h"
#include "data/tables/coding.h"

namespace covey::config {
namespace {

using Task = TableFacts::Task;

constexpr std::int64_t kFewestRows = 10;
constexpr std::int64_t kUsualFolds = 5;

Task task_of(const data::TableCoding& coding, const std::string& loss) {
  if (loss == "quantile") return Task::quantiles;
  if (coding.has_classes())
    return coding.targets[0].categories.size() == 2 ? Task::two_classes : Task::classes;
  const bool has_labels = loss.empty() ? coding.has_labels : loss.ends_with("cross_entropy");
  return has_labels ? Task::labels : Task::numbers;
}

void require_varying_targets(const data::Source& table, const data::TableCoding& coding) {
  const auto varies = [](const data::ColumnCoding& target) {
    return target.categories.size() > 1 || target.deviation > 0;
  };
  if (std::ranges::any_of(coding.targets, varies)) return;
  const data::ColumnCoding& target = coding.targets[0];
  fail<DataError>("{}: the target {} is {} in every row, so there is nothing to learn",
                  data::name_of(table), data::in_quotes(target.name),
                  coding.has_classes() ? data::in_quotes(target.categories[0])
                                       : fmt::format("{}", target.mean));
}

std::vector<std::string> warnings_about(const data::Source& table) {
  constexpr std::int64_t kFewRows = 100;
  std::vector<std::string> warnings;
  if (table.size() < kFewRows) {
    warnings.push_back(
        fmt::format("{}: with only {}, the model will be rough, and its scores largely luck",
                    data::name_of(table), count_of(table.size(), "row")));
  }
  if (table.classes().empty()) return warnings;
  std::vector<std::string> rare;
  std::int64_t lone = 0;
  for (const auto& [label, count] : data::survey(table, data::kTargetField).counts) {
    if (count < kUsualFolds)
      rare.push_back(
          fmt::format("{} ({})", data::in_quotes(table.classes()[label]), count_of(count, "row")));
    lone += count == 1 ? 1 : 0;
  }
  if (2 * lone > table.size()) {
    fail<DataError>(
        "{}: most rows are alone in their class, so there is nothing to learn; if the target holds "
        "numbers, list it in data.numeric",
        data::name_of(table));
  }
  if (!rare.empty()) {
    warnings.push_back(fmt::format(
        "{}: the model will hardly learn, and the scores say little of, classes as rare as {}",
        data::name_of(table), list_some(rare)));
  }
  return warnings;
}

/// One member of the portfolio. Tables differ in how much of the target is noise and in how many
/// columns matter, and no one network does well on all of them.
struct Member {
  std::string_view name;
  /// For each column of numbers, beside its rank and its clipped value.
  std::int64_t bins;
  std::int64_t units;
  std::string_view activation;
  double dropout;
  double learning_rate;
  double weight_decay;
  /// The factor on the learning rate of the columns' scales. Weight decay grows with it, so a high
  /// one turns off the columns that do not help.
  double scale_rate;
  /// Its epochs, as a share of `usual_epochs`.
  double length;
};

constexpr auto kMembers = std::to_array<Member>({
    {"selective", 16, 128, "silu", 0.1, 6e-3, 0.1, 20, 0.5},
    {"smooth", 0, 64, "silu", 0.1, 6e-3, 0.1, 6, 0.5},
    {"detailed", 48, 128, "relu", 0, 3e-3, 0.02, 3, 1},
});

std::int64_t batch_size_for(std::int64_t rows) {
  if (rows < 3'000) return 64;
  if (rows < 15'000) return 128;
  return rows < 200'000 ? 256 : 512;
}

/// More rows need more steps, but fewer passes.
double usual_epochs(std::int64_t rows) {
  const double scale = 4'000 / static_cast<double>(rows);
  return std::clamp(40 * std::min(std::pow(scale, 0.25), 3.5 * std::pow(scale, 0.7)), 4.0, 100.0);
}

/// A wide table gets fewer bins, since the first layer would be most of the work.
std::string numbers_for(const Member& member, const TableFacts& facts) {
  constexpr std::int64_t kMostBins = 1'500;
  const std::int64_t bins =
      std::min(member.bins, kMostBins / std::max<std::int64_t>(facts.number_columns, 1));
  if (facts.number_columns > kMostBins) return R"("clipped")";
  if (bins < 3) return R"(["clipped", "rank"])";
  return fmt::format(R"(["clipped", "rank", {{ type = "bins", count = {} }}])", bins);
}

std::string setting_for(const Member& member, const TableFacts& facts) {
  std::string text = fmt::format(R"(
[[sweep.portfolio]]
name = "{}"
data.numbers = {}
train.epochs = {}
train.learning_rate = {}
train.weight_decay = {}
train.learning_rate_scale.scale = {}
)",
                                 member.name, numbers_for(member, facts),
                                 std::llround(member.length * usual_epochs(facts.rows)),
                                 member.learning_rate, member.weight_decay, member.scale_rate);
  for (const int layer : {1, 2}) {
    text += fmt::format(R"(model.layers.hidden_{0}.units = {1}
model.layers.hidden_{0}.activation = "{2}"
model.layers.drop_{0}.rate = {3}
)",
                        layer, member.units, member.activation, member.dropout);
  }
  return text;
}

constexpr std::string_view kRecipeModel = R"(
[model]
layers = [
  { type = "feature_scale", name = "scale" },
  { type = "embed_categories", name = "categories", units = 8 },
  { type = "dense", name = "hidden_1", units = 128, activation = "relu" },
  { type = "dropout", name = "drop_1", rate = 0.1 },
  { type = "dense", name = "hidden_2", units = 128, activation = "relu" },
  { type = "dropout", name = "drop_2", rate = 0.1 },
  { type = "dense", name = "out", units = "outputs", weight_initializer = "zeros" },
]
)";

/// The metric that ranks and mixes, and those that are shown beside it. Classes go by their loss,
/// which rewards good probabilities and is less noisy than a count of right answers.
std::pair<std::string_view, std::string_view> metrics_for(Task task) {
  switch (task) {
    case Task::two_classes:
    case Task::labels: return {"loss", R"("roc_auc", "accuracy")"};
    case Task::classes: return {"loss", R"("accuracy")"};
    case Task::numbers: return {"rmse", R"("mae", "r2")"};
    default: return {"loss", R"("coverage", "mae")"};
  }
}

}  // namespace

TableFacts facts_of(const data::Source& table, bool has_validation, const std::string& loss) {
  const auto coding = data::preprocessing_of(table).find<data::TableCoding>();
  if (!coding || coding->has_features_aside() || coding->series) {
    fail<ArgumentError>(
        "{}: the recipe is for a table of numbers, dates and categories, and this {}; write a "
        "config with layers for it",
        data::name_of(table), coding ? "has text, pictures or windows" : "is no table");
  }
  if (table.size() < kFewestRows) {
    fail<DataError>("{}: has {}, and the recipe needs {} or more", data::name_of(table),
                    count_of(table.size(), "sample"), kFewestRows);
  }
  require_varying_targets(table, *coding);
  return {task_of(*coding, loss),
          table.size(),
          std::ranges::count_if(coding->features, &data::ColumnCoding::is_standardised),
          coding->width(),
          has_validation,
          warnings_about(table)};
}

std::string table_recipe(const TableFacts& facts) {
  constexpr std::int64_t kManyRows = 200'000;
  const auto [metric, shown] = metrics_for(facts.task);
  const std::int64_t batch_size = batch_size_for(facts.rows);
  std::string text =
      fmt::format(R"({}{}
[train]
optimizer = {{ type = "adamw", beta2 = 0.95 }}
schedule = {{ type = "cosine", warmup_steps = {} }}
batch_size = {}
metrics = [{}]

[sweep]
metric = "{}"
ensemble = "greedy"
)",
                  kRecipeReading, kRecipeModel,
                  std::min<std::int64_t>(facts.rows / batch_size, 200), batch_size, shown, metric);
  if (!facts.has_validation)
    text += fmt::format("folds = {}\n", facts.rows < kManyRows ? kUsualFolds : 3);
  for (const Member& member : kMembers) text += setting_for(member, facts);
  return text;
}

}  // namespace covey::config
