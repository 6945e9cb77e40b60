#include "data/tables/column_roles.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/picture_column.h"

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
  bool per = false;
  bool time = false;
  bool text = false;
  bool image = false;
  bool weight = false;
  /// Whether rows are cut into windows.
  bool in_series = false;
};

std::vector<Uses> find_uses(const Table& table) {
  const Header& header = table.header;
  const OpenOptions& options = table.options;
  std::vector<Uses> uses(table.rows->description().columns.size(),
                         {.in_series = options.window.has_value()});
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
  if (!options.weight.empty()) mark("weight", &Uses::weight, {options.weight});
  if (!options.group.empty()) mark("group", &Uses::group, {options.group});
  if (!options.per.empty()) mark("per", &Uses::per, {options.per});
  if (!options.time.empty()) mark("time", &Uses::time, {options.time});
  if (!options.time_of_day.empty()) mark("time_of_day", &Uses::time, {options.time_of_day});
  for (std::size_t index = 0; index < uses.size() && table.edition != Edition::first; ++index) {
    Uses& own = uses[index];
    own.categorical |= table.rows->is_categorical(index) && !own.numeric && !own.text && !own.time;
  }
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
  refuse_if(uses.target && uses.per, "target and per");
  refuse_if(uses.target && uses.weight, "target and weight");
  refuse_if(uses.text && uses.target, "text and target");
  refuse_if(uses.text && uses.ignore, "text and ignore");
  refuse_if(uses.text && uses.categorical, "text and categorical");
  refuse_if(uses.text && uses.numeric, "text and numeric");
  refuse_if(uses.image && uses.target, "image and target");
  refuse_if(uses.image && uses.ignore, "image and ignore");
  refuse_if(uses.in_series && uses.target && uses.time, "target and time");
  if (uses.in_series && uses.target && uses.categorical) {
    fail<ArgumentError>("{}: a window forecasts numbers, so the target {} cannot hold classes",
                        table, in_quotes(column));
  }
}

/// Empty unless an option keeps the column from being a feature.
std::string use_besides_feature(const Uses& uses) {
  if (uses.id) return "the id";
  if (uses.weight) return "the weight of each row";
  if (uses.per) return "a model for each value";
  if (uses.group) return "the group";
  if (uses.time && uses.in_series) return "the time";
  return uses.ignore ? "ignored" : "";
}

/// Empty if the column is a feature.
std::string reason_to_leave_out(const std::string& name, const Uses& uses,
                                const ColumnSurvey& survey) {
  if (name.empty()) return "it has no name";
  if (survey.filled == 0) return "it is empty";
  if (uses.categorical || uses.numeric || uses.time) return "";
  std::string_view sign;
  if (survey.has_unique_words) sign = "nearly all values differ";
  if (survey.is_running_number) sign = "a running number";
  if (is_name_of_id(name)) sign = "by its name";
  if (sign.empty()) return "";
  if (survey.content == Content::pictures)
    return "names pictures, but they are not beside the table, or another column does so too";
  std::string keys = survey.is_numeric() ? "data.numeric" : "data.text";
  if (survey.is_partly_dates) keys = "data.date_format, " + keys;
  return fmt::format("looks like an id ({}); to use it, list it in {} or data.categorical", sign,
                     keys);
}

ColumnKind kind_of_feature(const Uses& uses, const ColumnSurvey& survey) {
  // That its cell is empty is all that a flag can say.
  if (uses.categorical || (survey.is_flag && !uses.numeric)) return ColumnKind::category;
  if (survey.is_padded_code && !uses.numeric && !uses.time) return ColumnKind::category;
  if (survey.is_numeric()) return ColumnKind::number;
  if (survey.content == Content::dates) return ColumnKind::date;
  if (survey.content == Content::clocks) return ColumnKind::clock;
  if (survey.content == Content::booleans) return ColumnKind::boolean;
  return uses.numeric ? ColumnKind::number : ColumnKind::category;
}

BoundColumn bind(const Table& table, std::size_t index, ColumnKind kind) {
  const ColumnSurvey& survey = table.survey().columns[index];
  ColumnCoding coding{table.header.name(index), kind};
  coding.is_numbered = kind == ColumnKind::category && survey.numbers == survey.filled;
  if (kind == ColumnKind::number) coding.unit = survey.unit;
  return {coding, index, survey.notation};
}

/// By all rows, so that every part of a split has the same fields.
void choose_embedded(const Table& table, std::vector<BoundColumn>& features) {
  if (table.options.embed_above == 0) return;
  const std::vector<const TypedColumn*> typed = table.typed(features);
  for (std::size_t i = 0; i < features.size(); ++i)
    features[i].coding.is_embedded = std::ssize(typed[i]->categories) > table.options.embed_above;
}

BoundColumn bind_weight(const Table& table, std::size_t index) {
  BoundColumn column = bind(table, index, ColumnKind::number);
  column.is_target = column.is_weight = true;
  return column;
}

/// Whether a target has only yes and no, or 0 and 1.
bool is_label(const ColumnSurvey& survey, const Uses& uses) {
  if (uses.numeric || uses.in_series) return false;
  if (survey.content == Content::booleans) return true;
  return survey.has_labels && survey.as_numbers &&
         std::ranges::none_of(survey.as_numbers->values(),
                              [](double value) { return value < 0 || value > 1; });
}

BoundColumn bind_label(const Table& table, std::size_t index) {
  const bool has_words = table.survey().columns[index].content == Content::booleans;
  BoundColumn column = bind(table, index, has_words ? ColumnKind::boolean : ColumnKind::number);
  column.is_target = true;
  return column;
}

BoundColumn bind_target(const Table& table, std::size_t index, const Uses& uses) {
  const ColumnSurvey& survey = table.survey().columns[index];
  const std::string name = in_quotes(table.header.name(index));
  const bool is_alone = table.options.target.size() <= 1;
  if (!uses.categorical && survey.content == Content::dates) {
    fail<DataError>(
        "{}: the target {} holds dates; turn them into numbers, or list it in "
        "data.categorical",
        table.name(), name);
  }
  // Numbers with some words among them would make thousands of classes.
  const bool has_times = survey.content == Content::clocks && (uses.numeric || !survey.has_labels);
  const bool has_words = survey.filled > 0 && !survey.is_numeric() && !has_times &&
                         (!survey.is_mostly_values || survey.is_partly_dates);
  const bool has_classes = uses.categorical || (!uses.numeric && !uses.in_series &&
                                                (has_words || (survey.has_labels && is_alone)));
  if (has_classes && !is_alone) {
    fail<ArgumentError>(
        "{}: the target {} holds classes, but several targets must all be numbers, or all be "
        "labels: yes/no, true/false or 1/0",
        table.name(), name);
  }
  const ColumnKind numeric = has_times ? ColumnKind::clock : ColumnKind::number;
  BoundColumn column = bind(table, index, has_classes ? ColumnKind::category : numeric);
  column.coding.is_numbered = has_classes && survey.content == Content::numbers &&
                              (!uses.categorical || survey.numbers == survey.filled);
  column.is_target = true;
  column.is_literal = uses.categorical;
  return column;
}

void warn_of_mixture(const std::string& name, const Uses& uses, const ColumnSurvey& survey,
                     ColumnRoles& roles) {
  if (uses.categorical || uses.numeric) return;
  if (!survey.mixed_signs.empty()) {
    roles.warnings.push_back(
        fmt::format("column {} has numbers with {}, which are all taken to be on one scale",
                    in_quotes(name), survey.mixed_signs));
  } else if (uses.target && survey.has_unique_words) {
    roles.warnings.push_back(fmt::format(
        "the target {} is taken for classes, but nearly all its values differ", in_quotes(name)));
  } else if (!uses.target && survey.is_mostly_values) {
    roles.warnings.push_back(fmt::format(
        "column {} holds {}, so it is taken as categories; correct or empty those cells, or list "
        "it in data.categorical",
        in_quotes(name), survey.mixture));
  }
}

void plan_features(const Table& table, const std::vector<Uses>& uses, ColumnRoles& roles) {
  std::vector<std::string> dropped;
  for (std::size_t index = 0; index < uses.size(); ++index) {
    const std::string& name = table.header.name(index);
    const ColumnSurvey& survey = table.survey().columns[index];
    const Uses& own = uses[index];
    check_uses(own, table.name(), name);
    if (own.target || own.text || own.image || (name.empty() && survey.filled == 0)) continue;
    if (std::string use = use_besides_feature(own); !use.empty()) {
      roles.left_out[index] = std::move(use);
    } else if (std::string reason = reason_to_leave_out(name, own, survey); !reason.empty()) {
      // pandas and R write their rows' numbers so, and no option could name that column.
      if (index > 0 || !name.empty() || !survey.is_running_number) {
        dropped.push_back(fmt::format(
            "{} ({})", name.empty() ? fmt::format("number {}", index + 1) : in_quotes(name),
            reason.substr(0, reason.find(" ("))));
      }
      roles.left_out[index] = std::move(reason);
    } else {
      roles.features.push_back(bind(table, index, kind_of_feature(own, survey)));
      warn_of_mixture(name, own, survey, roles);
    }
  }
  if (dropped.empty()) return;
  roles.warnings.push_back(
      fmt::format("left out {}: {}", count_of(std::ssize(dropped), "column"), list_some(dropped)));
}

[[noreturn]] void refuse_no_features(const Table& table, const ColumnRoles& roles) {
  std::string reasons;
  for (const auto& [column, reason] : roles.left_out)
    reasons += fmt::format("\n  {}: {}", in_quotes(table.header.name(column)), reason);
  fail<DataError>("{}: no column is left to be a feature{}", table.name(), reasons);
}

void require_fitting_date_format(const Table& table) {
  const auto* format = std::get_if<std::string>(&table.options.date_format);
  const auto has_it = [](const ColumnSurvey& one) { return !one.notation.date_format.empty(); };
  if (format == nullptr || format->empty() || std::ranges::any_of(table.survey().columns, has_it))
    return;
  fail<ArgumentError>(
      "{0}: date_format is {1}, which fits no column; to see the first cell that it does not fit, "
      "name the column, as in data.date_format = {{ day = {1} }}",
      table.name(), in_quotes(*format));
}

/// Predictions are named by their rows' numbers without it, which is easily overlooked.
void match_id(const Table& table, const TableCoding& coding, ColumnRoles& roles) {
  const std::string& wanted = table.options.id.empty() ? coding.id : table.options.id;
  roles.id = table.header.find(wanted);
  if (roles.id || wanted.empty()) return;
  std::vector<std::string> spare = table.header.names();
  for (const auto* columns : {&roles.features, &roles.targets}) {
    for (const BoundColumn& column : *columns) std::erase(spare, table.header.name(column.index));
  }
  const auto is_near = [&](const std::string& name) { return edit_distance(name, wanted) <= 2; };
  if (table.options.id.empty() && std::ranges::none_of(spare, is_near)) return;
  roles.warnings.push_back(fmt::format("there is no id column {}, so rows go by their numbers{}",
                                       in_quotes(wanted),
                                       spare.empty() ? "" : "; " + suggest(wanted, spare)));
}

/// The column that the options name, or else training's, if it holds something.
void match_weight(const Table& table, const TableCoding& coding, ColumnRoles& roles) {
  const std::string& asked = table.options.weight;
  if (!coding.weight) {
    if (!asked.empty())
      roles.warnings.emplace_back("the model was trained without weights, so its scores take none");
    return;
  }
  const auto index = table.header.find(asked.empty() ? coding.weight->name : asked);
  if (index && table.survey().columns[*index].filled > 0) {
    roles.weights = {bind_weight(table, *index)};
  } else if (!roles.targets.empty()) {
    roles.warnings.push_back(
        fmt::format("there are no weights {}, so all rows count the same in scores",
                    in_quotes(coding.weight->name)));
  }
}

}  // namespace

ColumnRoles assign_roles(const Table& table) {
  const Header& header = table.header;
  const OpenOptions& options = table.options;
  std::vector<std::size_t> targets;
  for (const std::string& name : options.target) {
    const std::size_t index = header.require("target", name);
    if (std::ranges::count(targets, index) > 0)
      fail<ArgumentError>("{}: target names the column {} twice", table.name(), in_quotes(name));
    targets.push_back(index);
  }
  if (table.edition != Edition::first)
    header.require_names(targets.empty() ? std::nullopt : std::optional(targets[0]));
  require_fitting_date_format(table);

  std::vector<Uses> uses = find_uses(table);
  ColumnRoles roles{.image = find_picture_column(table), .id = header.find(options.id)};
  if (roles.image) uses[*roles.image].image = true;
  if (const auto label =
          roles.image && targets.empty() ? find_label_column(table, *roles.image) : std::nullopt)
    uses[targets.emplace_back(*label)].target = true;
  plan_features(table, uses, roles);
  choose_embedded(table, roles.features);
  for (const std::string& name : options.text) roles.text.push_back(header.require("text", name));
  if (roles.features.empty() && roles.text.empty() && !roles.image && !options.window)
    refuse_no_features(table, roles);
  roles.has_labels = targets.size() > 1 && table.edition != Edition::first &&
                     std::ranges::all_of(targets, [&](std::size_t index) {
                       return is_label(table.survey().columns[index], uses[index]);
                     });
  if (const auto weight = options.weight.empty() ? std::nullopt : header.find(options.weight))
    roles.weights = {bind_weight(table, *weight)};
  for (const std::size_t index : targets) {
    roles.targets.push_back(roles.has_labels ? bind_label(table, index)
                                             : bind_target(table, index, uses[index]));
    warn_of_mixture(header.name(index), uses[index], table.survey().columns[index], roles);
  }
  return roles;
}

Notation notation_after(Notation own, std::optional<bool> had_day_first,
                        const std::string& date_format) {
  if (own.date_format.empty()) own.date_format = date_format;
  if (had_day_first &&
      (own.date_order == DateOrder::unknown || own.date_order == DateOrder::year_in_doubt))
    own.date_order = *had_day_first ? DateOrder::day_first : DateOrder::month_first;
  return own;
}

ColumnRoles match_columns(const Table& table, const TableCoding& coding, bool is_from_elsewhere) {
  const Header& header = table.header;
  const std::vector<ColumnSurvey>& surveys = table.survey().columns;
  std::vector<std::string> names;
  for (const ColumnCoding& feature : coding.features) names.push_back(feature.name);
  const std::vector<std::string> texts =
      coding.text ? coding.text->columns : std::vector<std::string>();
  names.insert(names.end(), texts.begin(), texts.end());
  if (!coding.image.empty()) names.push_back(coding.image);
  header.require_all(names);
  ColumnRoles roles{.image = header.find(coding.image)};
  for (const std::string& name : texts) roles.text.push_back(*header.find(name));
  std::vector<bool> is_bound(surveys.size());
  const auto match = [&](const ColumnCoding& column, bool is_target) {
    const std::size_t index = *header.find(column.name);
    // Features such as "x" and "X" must not both get the one of them that is there.
    if (is_bound[index]) {
      fail<DataError>("the model needs two columns that are spelt like {}, but there is only one",
                      in_quotes(column.name));
    }
    is_bound[index] = true;
    const bool is_literal = is_target && std::ranges::any_of(column.categories, is_missing);
    Notation notation =
        notation_after(surveys[index].notation, column.had_day_first, column.date_format);
    if (column.had_decimal_comma && (notation.decimal == Rows::Decimal::unknown ||
                                     notation.decimal == Rows::Decimal::likely_comma))
      notation.decimal = Rows::Decimal::comma;
    return BoundColumn{column, index, notation, is_target, is_literal, true, is_from_elsewhere};
  };
  for (const ColumnCoding& feature : coding.features)
    roles.features.push_back(match(feature, false));
  const bool has_targets = std::ranges::all_of(coding.targets, [&](const ColumnCoding& target) {
    const std::optional<std::size_t> index = header.find(target.name);
    return index && !is_bound[*index] &&
           (surveys[*index].filled > 0 ||
            std::ranges::any_of(target.categories, is_missing_number));
  });
  if (has_targets) {
    for (const ColumnCoding& target : coding.targets) roles.targets.push_back(match(target, true));
  }
  roles.has_labels = coding.has_labels;
  match_weight(table, coding, roles);
  match_id(table, coding, roles);
  return roles;
}

}  // namespace covey::data
