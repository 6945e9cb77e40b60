#include "config/table_recipe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/fail.h"
#include "base/portable_math.h"
#include "base/wording.h"
#include "data/sample_keys.h"
#include "data/survey.h"
#include "data/tables/cell_text.h"
#include "data/tables/coding.h"

namespace covey::config {
namespace {

using Task = TableFacts::Task;

constexpr std::int64_t kFewestRows = 10;
constexpr std::int64_t kFewRows = 100;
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
  fail<DataError>(
      "{}: the target {} is {} in every row, so there is nothing to learn", data::name_of(table),
      in_quotes(target.name),
      coding.has_classes() ? in_quotes(target.categories[0]) : fmt::format("{}", target.mean));
}

/// Throws if the classes are too rare to learn. Returns a warning, or "".
std::string check_classes(const data::Source& table) {
  std::vector<std::string> rare;
  std::int64_t lone = 0;
  for (const auto& [label, count] : data::survey(table, data::kTargetField).counts) {
    if (count < kUsualFolds)
      rare.push_back(
          fmt::format("{} ({})", in_quotes(table.classes()[label]), count_of(count, "row")));
    lone += count == 1 ? 1 : 0;
  }
  if (2 * lone > table.size()) {
    fail<DataError>(
        "{}: most rows are alone in their class, so there is nothing to learn; if the target holds "
        "numbers, list it in data.numeric",
        data::name_of(table));
  }
  if (std::ssize(table.classes()) - lone < 2) {
    fail<DataError>(
        "{}: only one class has two rows or more, so no other can be both learnt and checked: {}",
        data::name_of(table), list_some(rare));
  }
  return rare.empty()
             ? ""
             : "the model will hardly learn, and the scores say little of, classes as rare as " +
                   list_some(rare);
}

/// Whole numbers may be codes of classes, or counts and ratings. Codes are seldom over ten.
void settle_whole_numbers(const data::ColumnCoding& target, TableFacts& facts) {
  constexpr std::size_t kMostCodes = 10;
  if (!target.is_numbered || facts.task != Task::classes) return;
  facts.has_counts = target.categories.size() > kMostCodes;
  if (facts.has_counts) facts.task = Task::numbers;
  facts.warnings.push_back(fmt::format(
      "the target {} has {} whole numbers, which are taken for {}; for {}, list it in data.{}",
      in_quotes(target.name), target.categories.size(), facts.has_counts ? "amounts" : "classes",
      facts.has_counts ? "classes" : "amounts", facts.has_counts ? "categorical" : "numeric"));
}

std::int64_t folds_for(const data::Source& table) {
  constexpr std::int64_t kManyRows = 200'000;
  const std::int64_t usual = table.size() < kManyRows ? kUsualFolds : 3;
  const std::vector<double> groups = data::split_keys(table, data::SplitMethod::group);
  if (groups.empty()) return usual;
  return std::clamp<std::int64_t>(std::ssize(std::set(groups.begin(), groups.end())), 2, usual);
}

/// One member of the portfolio. Tables differ in how much of the target is noise and in how many
/// columns matter, and no one network does well on all of them.
struct Member {
  std::string_view name;
  /// For each column of numbers: whether it has its clipped value beside its rank, and its bins.
  bool clips;
  std::int64_t bins;
  int depth;
  int units;
  std::string_view activation;
  double dropout;
  double learning_rate;
  double weight_decay;
  /// The factor on the learning rate of the columns' scales. Weight decay grows with it, so a high
  /// one turns off the columns that do not help.
  double scale_rate;
  /// Its epochs, as a share of `usual_epochs`: for most tables, and for large ones, which have less
  /// to gain from what guards against noise.
  double length;
  double length_if_large;
};

/// In the order in which they train, so that a time limit cuts the costly ones.
constexpr auto kMembers = std::to_array<Member>({
    {"selective", true, 16, 2, 128, "silu", 0.1, 6e-3, 0.1, 20, 0.5, 0.5},
    {"smooth", true, 0, 2, 64, "silu", 0.1, 6e-3, 0.1, 6, 0.5, 0},
    {"detailed", true, 48, 2, 128, "relu", 0, 3e-3, 0.02, 3, 1, 1},
    {"deep", false, 48, 3, 128, "silu", 0.1, 6e-3, 0.05, 2, 1, 0.5},
});

std::int64_t batch_size_for(std::int64_t rows) {
  if (rows < 3'000) return 64;
  if (rows < 15'000) return 128;
  return rows < 200'000 ? 256 : 512;
}

/// More rows need more steps, but fewer passes.
double usual_epochs(std::int64_t rows) {
  const double scale = 4'000 / static_cast<double>(rows);
  return std::clamp(40 * std::min(portable::pow(scale, 0.25), 3.5 * portable::pow(scale, 0.7)), 4.0,
                    100.0);
}

/// A wide table gets fewer, since the first layer would be most of the work.
std::string numbers_for(const Member& member, const TableFacts& facts) {
  constexpr std::int64_t kMostBins = 1'500;
  if (facts.number_columns > kMostBins) return member.clips ? R"("clipped")" : R"("rank")";
  const std::int64_t bins =
      std::min(member.bins, kMostBins / std::max<std::int64_t>(facts.number_columns, 1));
  return fmt::format(R"([{}"rank"{}])", member.clips ? R"("clipped", )" : "",
                     bins < 3 ? "" : fmt::format(R"(, {{ type = "bins", count = {} }})", bins));
}

std::string layers_of(const Member& member) {
  std::string text =
      R"({ type = "feature_scale", name = "scale" }, { type = "embed_categories", name = "categories" },)";
  for (int layer = 1; layer <= member.depth; ++layer) {
    text +=
        fmt::format(R"({{ type = "dense", name = "hidden_{}", units = {}, activation = "{}" }},)",
                    layer, member.units, member.activation);
    if (member.dropout > 0)
      text += fmt::format(R"({{ type = "dropout", name = "drop_{}", rate = {} }},)", layer,
                          member.dropout);
  }
  return text +
         R"({ type = "dense", name = "out", units = "outputs", weight_initializer = "zeros" })";
}

/// Empty if it is left out.
std::string setting_for(const Member& member, const TableFacts& facts) {
  constexpr std::int64_t kLargeTable = 30'000;
  constexpr std::int64_t kLeastPatience = 5;
  const double length = facts.rows < kLargeTable ? member.length : member.length_if_large;
  const std::int64_t epochs = std::llround(length * usual_epochs(facts.rows));
  if (epochs == 0) return "";
  // A short schedule is at its best near its end, but a long one may have learnt the noise early.
  const std::int64_t patience =
      member.length < 1
          ? 0
          : std::max<std::int64_t>(std::llround(0.3 * static_cast<double>(epochs)), kLeastPatience);
  return fmt::format(R"(
[[sweep.portfolio]]
name = "{}"
data.numbers = {}
model.layers = [{}]
train.epochs = {}
train.patience = {}
train.learning_rate = {}
train.learning_rate_scale.scale = {}
train.weight_decay = {}
)",
                     member.name, numbers_for(member, facts), layers_of(member), epochs, patience,
                     member.learning_rate, member.scale_rate, member.weight_decay);
}

/// The metric that ranks and mixes, and those that are shown beside it. Classes go by their loss,
/// which rewards good probabilities and is less noisy than a count of right answers.
std::pair<std::string_view, std::string_view> metrics_for(Task task) {
  switch (task) {
    case Task::two_classes:
    case Task::labels: return {"loss", R"("roc_auc", "accuracy")"};
    case Task::classes: return {"loss", R"("accuracy")"};
    case Task::numbers: return {"rmse", R"("rmse", "mae", "r2")"};
    default: return {"loss", R"("coverage", "mae")"};
  }
}

}  // namespace

TableFacts facts_of(const DataConfig& config, const std::string& loss) {
  const data::Source table = config.open_train(data::Edition::latest);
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
  TableFacts facts{task_of(*coding, loss), table.size(),
                   std::ranges::count_if(coding->features, &data::ColumnCoding::is_standardised),
                   config.validation || config.fold ? 0 : folds_for(table)};
  if (loss.empty() && std::ranges::count(config.options.categorical, config.options.target[0]) == 0)
    settle_whole_numbers(coding->targets[0], facts);
  if (coding->has_classes() && !facts.has_counts) {
    if (std::string warning = check_classes(table); !warning.empty())
      facts.warnings.push_back(std::move(warning));
  }
  if (facts.rows < kFewRows) {
    facts.warnings.push_back(
        fmt::format("with only {}, the model will be rough, and its scores largely luck",
                    count_of(facts.rows, "row")));
  }
  for (std::string& warning : facts.warnings)
    warning = fmt::format("{}: {}", data::name_of(table), warning);
  return facts;
}

std::string table_recipe(const TableFacts& facts) {
  const auto [metric, shown] = metrics_for(facts.task);
  const std::int64_t batch_size = batch_size_for(facts.rows);
  std::string text =
      fmt::format(R"({}
[train]
{}optimizer = {{ type = "adamw", beta2 = 0.95 }}
schedule = {{ type = "cosine", warmup_steps = {} }}
batch_size = {}
metrics = [{}]

[sweep]
metric = "{}"
ensemble = "greedy"
)",
                  kRecipeReading, facts.has_counts ? "loss = \"squared_error\"\n" : "",
                  std::min<std::int64_t>(facts.rows / batch_size, 200), batch_size, shown, metric);
  if (facts.folds > 0) text += fmt::format("folds = {}\n", facts.folds);
  for (const Member& member : kMembers) text += setting_for(member, facts);
  return text;
}

}  // namespace covey::config
