#include "data/tables/fitting.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/text_table.h"
#include "base/wording.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

constexpr std::size_t kMostCounted = 1 << 16;

void add_number(ColumnStatistics& statistics, double number) {
  if (std::isnan(number)) {
    ++statistics.missing;
    return;
  }
  // Welford's update keeps its precision where the mean dwarfs the deviation, as with dates.
  const double step = number - statistics.mean;
  statistics.mean += step / static_cast<double>(statistics.rows - statistics.missing);
  statistics.sum_of_squares += step * (number - statistics.mean);
}

void add_category(ColumnStatistics& statistics, const std::string& category) {
  statistics.missing += category.empty() ? 1 : 0;
  if (statistics.counts.size() < kMostCounted || statistics.counts.contains(category)) {
    ++statistics.counts[category];
  } else {
    statistics.has_uncounted = true;
  }
}

std::vector<std::string> commonest(const ColumnStatistics& statistics, std::size_t most) {
  std::vector<std::pair<std::int64_t, std::string>> ranked;
  for (const auto& [category, count] : statistics.counts) ranked.emplace_back(-count, category);
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), most));
  std::vector<std::string> categories;
  for (auto& [count, category] : ranked) categories.push_back(std::move(category));
  return categories;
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

TextRow describe_target(const BoundColumn& column) {
  const ColumnCoding& coding = column.coding;
  if (coding.kind == ColumnKind::number)
    return {"target",
            fmt::format("a number; mean {:.6g}, deviation {:.6g}", coding.mean, coding.deviation)};
  const bool was_guessed = coding.is_numbered && !column.is_literal && !column.is_fixed;
  return {"target",
          fmt::format("{} {}: {}{}", with_commas(std::ssize(coding.categories)),
                      coding.categories.size() == 1 ? "class" : "classes", list_categories(coding),
                      was_guessed ? "; to predict a number, list it in data.numeric" : "")};
}

TextRow describe_categories(const BoundColumn& column, const ColumnStatistics& statistics) {
  const ColumnCoding& coding = column.coding;
  std::int64_t others = statistics.rows;
  for (const std::string& category : coding.categories) others -= statistics.counts.at(category);
  std::string text =
      fmt::format("one-hot, {} and a place for others: {}",
                  count_of(std::ssize(coding.categories), "value"), list_categories(coding));
  if (others > 0 && column.is_fixed)
    text += fmt::format("; {} with others", count_of(others, "cell"));
  if (others > 0 && !column.is_fixed) {
    text += fmt::format("; only the {} commonest are kept, which leaves {} with others",
                        kMostCategories, count_of(others, "cell"));
  }
  if (statistics.missing > 0) text += "; " + count_of(statistics.missing, "empty cell");
  return {"category", text};
}

TextRow describe_feature(const BoundColumn& column, const ColumnStatistics& statistics) {
  const ColumnCoding& coding = column.coding;
  if (coding.kind == ColumnKind::category) return describe_categories(column, statistics);
  TextRow row = {"number",
                 fmt::format("mean {:.6g}, deviation {:.6g}", coding.mean, coding.deviation)};
  if (coding.kind == ColumnKind::date) {
    row = {"date", fmt::format("mean {}, deviation {:.6g} days", describe_date(coding.mean),
                               coding.deviation)};
  }
  if (coding.deviation == 0) row[1] = "never varies in training, so it is always 0";
  if (coding.kind == ColumnKind::boolean)
    row = {"boolean", fmt::format("0 or 1, mean {:.6g}", coding.mean)};
  if (statistics.missing > 0)
    row[1] += fmt::format("; {} filled with the mean", count_of(statistics.missing, "empty cell"));
  return row;
}

}  // namespace

Gatherer::Gatherer(std::span<const BoundColumn> columns)
    : columns_(columns),
      statistics_(columns.size()),
      numbers_(columns.size()),
      categories_(columns.size()) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (const std::string& known : columns[i].coding.categories) statistics_[i].counts[known] = 0;
  }
}

void Gatherer::add(const std::vector<std::string>& cells) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].coding.kind == ColumnKind::category) {
      categories_[i] = category_in(cells, columns_[i]);
    } else {
      numbers_[i] = number_in(cells, columns_[i]);
    }
  }
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    ++statistics_[i].rows;
    if (columns_[i].coding.kind == ColumnKind::category) {
      add_category(statistics_[i], categories_[i]);
    } else {
      add_number(statistics_[i], numbers_[i]);
    }
  }
}

void fit_column(BoundColumn& column, const ColumnStatistics& statistics) {
  ColumnCoding& coding = column.coding;
  if (coding.kind != ColumnKind::category) {
    const auto count = static_cast<double>(statistics.rows - statistics.missing);
    const auto [decimal, order] = column.notation;
    coding.had_decimal_comma = decimal == Rows::Decimal::comma;
    if (order != DateOrder::unknown) coding.had_day_first = order == DateOrder::day_first;
    coding.mean = statistics.mean;
    coding.deviation = count > 0 ? std::sqrt(statistics.sum_of_squares / count) : 0;
    return;
  }
  if (column.is_target && statistics.has_uncounted) {
    fail<DataError>("the target {} has more than the limit of {} classes", in_quotes(coding.name),
                    with_commas(kMostCounted));
  }
  coding.categories = commonest(statistics, column.is_target ? kMostCounted : kMostCategories);
  std::ranges::sort(coding.categories, {}, [&](const std::string& category) {
    const double number = coding.is_numbered ? read_number(category).first.value_or(-HUGE_VAL) : 0;
    return std::pair(number, std::string_view(category));
  });
}

std::vector<std::string> describe_columns(const Header& header, const ColumnPlan& plan,
                                          std::span<const ColumnStatistics> statistics,
                                          const std::string& text_treatment) {
  std::map<std::size_t, TextRow> treatments;
  for (const std::size_t index : plan.text)
    treatments[index] = {"text", index == plan.text[0] ? text_treatment : "joined to the first"};
  for (const auto& [index, reason] : plan.left_out) treatments[index] = {"left out", reason};
  for (std::size_t i = 0; i < plan.columns.size(); ++i) {
    const BoundColumn& column = plan.columns[i];
    treatments[column.index] =
        column.is_target ? describe_target(column) : describe_feature(column, statistics[i]);
  }
  std::vector<TextRow> rows;
  for (const auto& [index, treatment] : treatments) {
    std::string name = header.name(index);
    std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' '; }, ' ');
    if (name.empty()) name = fmt::format("column {}", index + 1);
    rows.push_back({name, treatment[0], treatment[1]});
  }
  std::vector<std::string> lines = covey::split(format_table(rows), '\n');
  lines.pop_back();
  return lines;
}

}  // namespace covey::data
