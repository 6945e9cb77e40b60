#include "data/tables/column_notes.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text_table.h"
#include "base/wording.h"
#include "data/tables/coded_rows.h"

namespace covey::data {
namespace {

/// The cells whose categories have no place of their own.
struct Others {
  std::int64_t cells = 0;
  std::vector<std::string> categories;
};

Others others_in(const BoundColumn& column, const ColumnStatistics& statistics) {
  const std::vector<std::string>& names = statistics.typed->categories;
  const std::vector<std::int32_t> places = places_in_coding(column, *statistics.typed);
  Others others;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i] != kNoPlace || statistics.counts[i] == 0) continue;
    others.cells += statistics.counts[i];
    others.categories.push_back(i < names.size() ? in_quotes(names[i]) : "the empty cell");
  }
  return others;
}

std::string list_categories(const ColumnCoding& coding) {
  constexpr std::size_t kMostListed = 5;
  std::vector<std::string> listed;
  for (const std::string& category : coding.categories) {
    if (listed.size() == kMostListed) return join(listed) + ", ...";
    listed.push_back(coding.is_numbered && !category.empty() ? category : in_quotes(category));
  }
  return join(listed);
}

std::string describe_scale(const ColumnCoding& coding) {
  const std::string unit = coding.kind == ColumnKind::clock ? "hours" : coding.unit;
  return fmt::format("mean {:.6g}, deviation {:.6g}{}", coding.mean, coding.deviation,
                     unit.empty() ? "" : " " + unit);
}

TextRow describe_target(const BoundColumn& column, bool is_label) {
  const ColumnCoding& coding = column.coding;
  if (is_label)
    return {"target",
            fmt::format("a label, which {:.1f}% have; to predict a number, list it in data.numeric",
                        100 * coding.mean)};
  if (coding.kind != ColumnKind::category) return {"target", "a number; " + describe_scale(coding)};
  const bool was_guessed = coding.is_numbered && !column.is_literal && !column.is_fixed;
  return {"target",
          fmt::format("{} {}: {}{}", with_commas(std::ssize(coding.categories)),
                      coding.categories.size() == 1 ? "class" : "classes", list_categories(coding),
                      was_guessed ? "; to predict a number, list it in data.numeric" : "")};
}

TextRow describe_categories(const BoundColumn& column, const ColumnStatistics& statistics,
                            const ColumnSurvey& survey) {
  const ColumnCoding& coding = column.coding;
  const std::int64_t others = others_in(column, statistics).cells;
  std::string text =
      fmt::format("{}, {} and a place for others: {}", coding.is_embedded ? "embedded" : "one-hot",
                  count_of(std::ssize(coding.categories), "value"), list_categories(coding));
  if (others > 0 && column.is_fixed)
    text += fmt::format("; {} with others", count_of(others, "cell"));
  if (others > 0 && !column.is_fixed) {
    text += fmt::format("; only the {} commonest are kept, which leaves {} with others",
                        coding.categories.size(), count_of(others, "cell"));
  }
  if (statistics.missing > 0) text += "; " + count_of(statistics.missing, "empty cell");
  if (!survey.mixture.empty()) text += "; it holds " + survey.mixture;
  if (survey.is_padded_code && !column.is_fixed)
    text += "; zeros in front make these codes, unless it is listed in data.numeric";
  return {"category", text};
}

std::string describe_dates(const BoundColumn& column, const ColumnSurvey& survey) {
  std::string text = fmt::format("mean {}, deviation {:.6g} days",
                                 describe_date(column.coding.mean), column.coding.deviation);
  const DateOrder order = column.notation.date_order;
  if (order != DateOrder::unknown && column.notation.date_format.empty())
    text += order == DateOrder::day_first ? "; the day is first" : "; the month is first";
  if (survey.has_short_years) text += "; years of two digits are taken for 1969 to 2068";
  return text;
}

TextRow describe_feature(const BoundColumn& column, const ColumnStatistics& statistics,
                         const ColumnSurvey& survey) {
  const ColumnCoding& coding = column.coding;
  if (coding.kind == ColumnKind::category) return describe_categories(column, statistics, survey);
  TextRow row = {coding.kind == ColumnKind::clock ? "clock" : "number", describe_scale(coding)};
  if (coding.kind == ColumnKind::date) row = {"date", describe_dates(column, survey)};
  if (coding.deviation == 0) row[1] = "never varies in training, so it is always 0";
  if (coding.kind == ColumnKind::boolean)
    row = {"boolean", fmt::format("0 or 1, mean {:.6g}", coding.mean)};
  if (!coding.parts.empty() && (coding.deviation > 0 || coding.parts.size() > 1))
    row[1] += std::string(kCodedAs) + describe_parts(coding.parts);
  if (statistics.missing > 0) {
    row[1] += fmt::format("; {}{}", count_of(statistics.missing, "empty cell"),
                          coding.parts.empty() ? " filled with the mean" : "");
  }
  return row;
}

/// Empty if there is none.
std::string surprise_in(const BoundColumn& column, const ColumnStatistics& statistics) {
  const ColumnCoding& coding = column.coding;
  if (coding.kind == ColumnKind::category) {
    const Others others = others_in(column, statistics);
    if (others.cells == 0) return "";
    return fmt::format("{} with categories that training {}: {}", count_of(others.cells, "cell"),
                       coding.categories.size() < kMostCategories && !coding.is_embedded
                           ? "never saw"
                           : "saw seldom or never",
                       list_some(others.categories));
  }
  if (statistics.rows > 1 && statistics.missing == statistics.rows)
    return "only empty cells, for which training's mean stands";
  if (statistics.far_out == 0) return "";
  const auto spell = [&](double value) {
    return coding.kind == ColumnKind::date ? describe_date(value) : fmt::format("{:.6g}", value);
  };
  const auto [low, high] = range_of(coding);
  const bool is_high = statistics.highest - high > low - statistics.lowest;
  return fmt::format("{} far outside training's range of {} to {}, such as {}",
                     count_of(statistics.far_out, "cell"), spell(low), spell(high),
                     spell(is_high ? statistics.highest : statistics.lowest));
}

}  // namespace

std::vector<std::string> describe_columns(const Table& table, const ColumnRoles& roles,
                                          std::span<const ColumnStatistics> statistics,
                                          const std::string& text_treatment) {
  std::map<std::size_t, TextRow> treatments;
  for (const std::size_t index : roles.text)
    treatments[index] = {"text", index == roles.text[0] ? text_treatment : "joined to the first"};
  if (roles.image) treatments[*roles.image] = {"picture", "the files that it names"};
  for (const auto& [index, reason] : roles.left_out) treatments[index] = {"left out", reason};
  for (const BoundColumn& target : roles.targets)
    treatments[target.index] = describe_target(target, roles.has_labels);
  for (std::size_t i = 0; i < roles.features.size(); ++i) {
    const std::size_t index = roles.features[i].index;
    treatments[index] =
        describe_feature(roles.features[i], statistics[i], table.survey().columns[index]);
  }
  std::vector<TextRow> rows;
  for (const auto& [index, treatment] : treatments) {
    std::string name = table.header.name(index);
    std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' '; }, ' ');
    if (name.empty()) name = fmt::format("column {}", index + 1);
    rows.push_back({name, treatment[0], treatment[1]});
  }
  std::vector<std::string> lines = covey::split(format_table(rows), '\n');
  lines.pop_back();
  return lines;
}

std::vector<std::string> describe_surprises(const ColumnRoles& roles,
                                            std::span<const ColumnStatistics> statistics) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < roles.features.size(); ++i) {
    const BoundColumn& column = roles.features[i];
    if (const std::string surprise = surprise_in(column, statistics[i]); !surprise.empty())
      lines.push_back(fmt::format("column {} has {}", in_quotes(column.coding.name), surprise));
  }
  return lines;
}

}  // namespace covey::data
