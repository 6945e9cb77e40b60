#include "data/tables/column_plan.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

/// The options that name one column.
struct Uses {
  bool target = false;
  bool id = false;
  bool ignore = false;
  bool categorical = false;
  bool numeric = false;
  bool group = false;
  bool time = false;
  bool text = false;
  /// Whether rows are cut into windows.
  bool in_series = false;
};

std::vector<Uses> find_uses(const Header& header, std::size_t count, const OpenOptions& options) {
  std::vector<Uses> uses(count, {.in_series = options.window.has_value()});
  const auto mark = [&](std::string_view option, bool Uses::* use,
                        const std::vector<std::string>& names) {
    for (const std::string& name : names) uses[header.require(option, name)].*use = true;
  };
  mark("target", &Uses::target, options.target);
  mark("text", &Uses::text, options.text);
  mark("ignore", &Uses::ignore, options.ignore);
  mark("categorical", &Uses::categorical, options.categorical);
  mark("numeric", &Uses::numeric, options.numeric);
  if (!options.id.empty()) mark("id", &Uses::id, {options.id});
  if (!options.group.empty()) mark("group", &Uses::group, {options.group});
  if (!options.time.empty()) mark("time", &Uses::time, {options.time});
  return uses;
}

void check_uses(const Uses& uses, const std::string& table, const std::string& column) {
  const auto refuse_if = [&](bool clash, std::string_view options) {
    if (clash)
      fail<ArgumentError>("{}: column {} is named by both {}; choose one", table, in_quotes(column),
                          options);
  };
  refuse_if(uses.categorical && uses.numeric, "categorical and numeric");
  refuse_if(uses.target && uses.ignore, "target and ignore");
  refuse_if(uses.target && uses.id, "target and id");
  refuse_if(uses.target && uses.group, "target and group");
  refuse_if(uses.text && uses.target, "text and target");
  refuse_if(uses.text && uses.ignore, "text and ignore");
  refuse_if(uses.text && uses.categorical, "text and categorical");
  refuse_if(uses.text && uses.numeric, "text and numeric");
  refuse_if(uses.in_series && uses.target && uses.time, "target and time");
  if (uses.in_series && uses.target && uses.categorical) {
    fail<ArgumentError>("{}: a window forecasts numbers, so the target {} cannot hold classes",
                        table, in_quotes(column));
  }
}

bool is_name_of_id(const std::string& name) {
  constexpr auto kWholeNames = std::to_array<std::string_view>(
      {"#", "index", "idx", "row", "rowid", "rownames", "unnamed: 0", "userid", "customerid"});
  const std::string lower = folded(name);
  const std::string last_word = lower.substr(lower.find_last_of(" _-.") + 1);
  const bool is_camel_case = name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")) &&
                             name[name.size() - 3] >= 'a' && name[name.size() - 3] <= 'z';
  return last_word == "id" || last_word == "uuid" || last_word == "guid" || is_camel_case ||
         lower.starts_with("id_") || std::ranges::count(kWholeNames, lower) > 0;
}

/// Empty if the column is a feature.
std::string reason_to_leave_out(const std::string& name, const Uses& uses,
                                const ColumnSurvey& survey) {
  if (uses.id) return "the id";
  if (uses.group) return "the group";
  if (uses.time && uses.in_series) return "the time";
  if (uses.ignore) return "ignored";
  if (name.empty()) return "it has no name";
  if (survey.filled == 0) return "it is empty";
  if (uses.categorical || uses.numeric || uses.time) return "";
  std::string_view sign;
  if (survey.has_unique_words && !survey.is_numeric() && !survey.is_dates())
    sign = "nearly all values differ";
  if (survey.is_running_number) sign = "a running number";
  if (is_name_of_id(name)) sign = "by its name";
  if (sign.empty()) return "";
  return fmt::format("looks like an id ({}); to use it, list it in {}data.categorical", sign,
                     survey.is_numeric() ? "data.numeric or " : "data.text or ");
}

ColumnKind kind_of_feature(const Uses& uses, const ColumnSurvey& survey) {
  if (uses.categorical) return ColumnKind::category;
  if (survey.is_numeric()) return ColumnKind::number;
  if (survey.is_dates()) return ColumnKind::date;
  if (survey.booleans == survey.filled) return ColumnKind::boolean;
  return uses.numeric ? ColumnKind::number : ColumnKind::category;
}

BoundColumn plan_target(BoundColumn column, const Uses& uses, const ColumnSurvey& survey,
                        bool is_alone, const std::string& table) {
  const std::string name = in_quotes(column.coding.name);
  if (!uses.categorical && survey.is_dates()) {
    fail<DataError>(
        "{}: the target {} holds dates; turn them into numbers, or list it in "
        "data.categorical",
        table, name);
  }
  const bool has_words = survey.filled > 0 && !survey.is_numeric();
  const bool has_classes = uses.categorical || (!uses.numeric && !uses.in_series &&
                                                (has_words || (survey.has_labels && is_alone)));
  if (has_classes && !is_alone) {
    fail<ArgumentError>("{}: the target {} holds classes, but several targets must all be numbers",
                        table, name);
  }
  column.coding.kind = has_classes ? ColumnKind::category : ColumnKind::number;
  column.coding.is_numbered =
      has_classes && survey.is_numeric() && (!uses.categorical || survey.numbers == survey.filled);
  column.is_target = true;
  column.is_literal = uses.categorical;
  return column;
}

[[noreturn]] void refuse_no_features(const std::string& table, const Header& header,
                                     const ColumnPlan& plan) {
  std::string reasons;
  for (const auto& [column, reason] : plan.left_out)
    reasons += fmt::format("\n  {}: {}", in_quotes(header.name(column)), reason);
  fail<DataError>("{}: no column is left to be a feature{}", table, reasons);
}

}  // namespace

ColumnPlan plan_columns(const Rows::Description& table, const Header& header,
                        std::span<const ColumnSurvey> surveys, const OpenOptions& options) {
  // A target that is found by its name shows that there is a header, whatever its other names.
  if (options.target.empty()) header.require_names();
  const std::vector<Uses> uses = find_uses(header, surveys.size(), options);
  ColumnPlan plan;
  for (std::size_t index = 0; index < surveys.size(); ++index) {
    const std::string name = header.name(index);
    const ColumnSurvey& survey = surveys[index];
    header.find(name);  // Throws if there are two.
    check_uses(uses[index], table.name, name);
    if (uses[index].target || uses[index].text || (name.empty() && survey.filled == 0)) continue;
    if (std::string reason = reason_to_leave_out(name, uses[index], survey); !reason.empty()) {
      plan.left_out[index] = std::move(reason);
      continue;
    }
    ColumnCoding coding{name, kind_of_feature(uses[index], survey)};
    coding.is_numbered = coding.kind == ColumnKind::category && survey.numbers == survey.filled;
    plan.columns.push_back({coding, index, survey.notation});
  }
  for (const std::string& name : options.text) plan.text.push_back(header.require("text", name));
  if (plan.columns.empty() && plan.text.empty() && !options.window)
    refuse_no_features(table.name, header, plan);
  for (const std::string& target : options.target) {
    const std::size_t index = header.require("target", target);
    if (std::ranges::count(plan.columns, index, &BoundColumn::index) > 0)
      fail<ArgumentError>("{}: target names the column {} twice", table.name, in_quotes(target));
    plan.columns.push_back(plan_target({{header.name(index)}, index, surveys[index].notation},
                                       uses[index], surveys[index], options.target.size() == 1,
                                       table.name));
  }
  return plan;
}

ColumnPlan match_columns(const Header& header, std::span<const ColumnSurvey> surveys,
                         const TableCoding& coding) {
  std::vector<std::string> names;
  for (const ColumnCoding& feature : coding.features) names.push_back(feature.name);
  const std::vector<std::string> texts =
      coding.text ? coding.text->columns : std::vector<std::string>();
  names.insert(names.end(), texts.begin(), texts.end());
  header.require_all(names);
  ColumnPlan plan;
  for (const std::string& name : texts) plan.text.push_back(*header.find(name));
  std::vector<bool> is_bound(surveys.size());
  const auto bind = [&](const ColumnCoding& column, bool is_target) {
    const std::size_t index = *header.find(column.name);
    // Features such as "x" and "X" must not both get the one of them that is there.
    if (is_bound[index]) {
      fail<DataError>("the model needs two columns that are spelt like {}, but there is only one",
                      in_quotes(column.name));
    }
    is_bound[index] = true;
    const bool is_literal = is_target && std::ranges::any_of(column.categories, is_missing);
    Notation notation = surveys[index].notation;
    if (column.had_decimal_comma && (notation.decimal == Rows::Decimal::unknown ||
                                     notation.decimal == Rows::Decimal::likely_comma))
      notation.decimal = Rows::Decimal::comma;
    if (column.had_day_first && notation.date_order == DateOrder::unknown)
      notation.date_order = *column.had_day_first ? DateOrder::day_first : DateOrder::month_first;
    plan.columns.push_back({column, index, notation, is_target, is_literal, true});
  };
  for (const ColumnCoding& feature : coding.features) bind(feature, false);
  const bool has_targets = std::ranges::all_of(coding.targets, [&](const ColumnCoding& target) {
    const std::optional<std::size_t> index = header.find(target.name);
    return index && !is_bound[*index] &&
           (surveys[*index].filled > 0 ||
            std::ranges::any_of(target.categories, is_missing_number));
  });
  if (has_targets) {
    for (const ColumnCoding& target : coding.targets) bind(target, true);
  }
  return plan;
}

}  // namespace covey::data
