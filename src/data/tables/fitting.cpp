#include "data/tables/fitting.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.h"
#include "base/random.h"
#include "base/wording.h"
#include "base/workers.h"

namespace covey::data {
namespace {

constexpr std::int64_t kMostClasses = 1 << 16;

/// The mean and the squares around it, as the first edition rounds them.
void add_up_by_welford(ColumnStatistics& statistics, std::span<const double> numbers) {
  double count = 0;
  for (const double number : numbers) {
    const double step = number - statistics.mean;
    statistics.mean += step / ++count;
    statistics.sum_of_squares += step * (number - statistics.mean);
  }
}

/// In four sums, which a processor adds up side by side.
template <class Term>
double sum_of(std::span<const double> numbers, const Term& term) {
  std::array<double, 4> sums{};
  std::size_t at = 0;
  for (; at + sums.size() <= numbers.size(); at += sums.size()) {
    sums = {sums[0] + term(numbers[at]), sums[1] + term(numbers[at + 1]),
            sums[2] + term(numbers[at + 2]), sums[3] + term(numbers[at + 3])};
  }
  for (const double number : numbers.subspan(at)) sums[0] += term(number);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// Going by the first number keeps the precision where the mean dwarfs the deviation, as with
/// dates, and gives equal numbers no deviation at all.
void add_up(ColumnStatistics& statistics, std::span<const double> numbers) {
  if (numbers.empty()) return;
  const double sum = sum_of(numbers, [first = numbers[0]](double one) { return one - first; });
  const double mean = numbers[0] + sum / static_cast<double>(numbers.size());
  statistics.mean = mean;
  statistics.sum_of_squares =
      sum_of(numbers, [mean](double one) { return (one - mean) * (one - mean); });
}

std::vector<double> values_at(std::span<const double> values, std::span<const std::int64_t> rows) {
  std::vector<double> chosen(rows.size());
  std::ranges::transform(rows, chosen.begin(), [&](std::int64_t row) { return values[row]; });
  return chosen;
}

/// Evenly spaced ones, shuffled.
std::vector<std::int64_t> sample_among(std::span<const std::int64_t> rows) {
  constexpr std::size_t kMostRows = 1000;
  std::vector<std::int64_t> sample(std::min(rows.size(), kMostRows));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = rows[i * rows.size() / sample.size()];
  shuffle(sample, 0);
  return sample;
}

double deviation_of(const ColumnStatistics& statistics) {
  const auto count = static_cast<double>(statistics.rows - statistics.missing);
  return count > 0 ? std::sqrt(statistics.sum_of_squares / count) : 0;
}

void gather_numbers(ColumnStatistics& statistics, const BoundColumn& column,
                    std::vector<double> numbers, const Table& table) {
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  bool has_missing = false;
  for (const double number : numbers) {
    // A branch that is seldom taken spares waiting for each comparison in turn.
    if (number >= lowest && number <= highest) [[likely]]
      continue;
    has_missing = has_missing || std::isnan(number);
    lowest = std::min(lowest, number);
    highest = std::max(highest, number);
  }
  if (has_missing) std::erase_if(numbers, [](double number) { return std::isnan(number); });
  statistics.missing = statistics.rows - std::ssize(numbers);
  statistics.lowest = lowest;
  statistics.highest = highest;
  (table.edition == Edition::first ? add_up_by_welford : add_up)(statistics, numbers);
  if (!column.coding.is_standardised() || column.is_target) return;
  if (!column.is_fixed) {
    if (!asks_for_parts(table.options)) return;
    statistics.parts = fit_parts({std::move(numbers), statistics.mean, deviation_of(statistics),
                                  has_missing, column.coding.kind == ColumnKind::date},
                                 table.options);
    return;
  }
  const auto [low, high] = range_of(column.coding);
  if (low > high) return;
  statistics.far_out = std::ranges::count_if(
      numbers, [floor = low - (high - low), ceiling = high + (high - low)](double number) {
        return number < floor || number > ceiling;
      });
}

void count_categories(ColumnStatistics& statistics, std::span<const double> values,
                      std::span<const std::int64_t> rows, bool counts_all) {
  std::vector<std::int64_t>& counts = statistics.counts;
  counts.resize(statistics.typed->categories.size() + 1);
  std::int64_t distinct = 0;
  for (const std::int64_t row : rows) {
    std::int64_t& count =
        std::isnan(values[row]) ? counts.back() : counts[static_cast<std::size_t>(values[row])];
    if (count > 0 || counts_all || distinct++ < kMostClasses) ++count;
  }
  statistics.missing = counts.back();
}

std::vector<std::string> commonest(const ColumnStatistics& statistics, std::size_t most,
                                   std::int64_t fewest_rows) {
  const std::vector<std::string>& all = statistics.typed->categories;
  std::vector<std::pair<std::int64_t, std::string_view>> ranked;
  for (std::size_t i = 0; i < statistics.counts.size(); ++i) {
    if (statistics.counts[i] >= fewest_rows)
      ranked.emplace_back(-statistics.counts[i], i < all.size() ? std::string_view(all[i]) : "");
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), most));
  std::vector<std::string> categories;
  categories.reserve(ranked.size());
  for (const auto& [count, category] : ranked) categories.emplace_back(category);
  return categories;
}

struct ChosenRows {
  std::span<const std::int64_t> all;
  bool are_the_whole_table;
  std::span<const std::int64_t> sample;
};

ColumnStatistics gather_one(const BoundColumn& column, const TypedColumn& typed,
                            const ChosenRows& rows, const Table& table) {
  ColumnStatistics statistics{&typed, std::ssize(rows.all)};
  std::vector<double> values = typed.values();
  if (!column.is_fixed) statistics.sample = values_at(values, rows.sample);
  if (column.coding.kind == ColumnKind::category) {
    // The first edition counts only so many categories of a feature, as they come.
    count_categories(statistics, values, rows.all,
                     table.edition != Edition::first || column.is_target);
  } else {
    if (!rows.are_the_whole_table) values = values_at(values, rows.all);
    gather_numbers(statistics, column, std::move(values), table);
  }
  return statistics;
}

}  // namespace

std::pair<double, double> range_of(const ColumnCoding& coding) {
  return coding.range.value_or(
      std::pair(coding.mean - 5 * coding.deviation, coding.mean + 5 * coding.deviation));
}

std::vector<ColumnStatistics> gather(const Table& table, std::span<const BoundColumn> columns,
                                     std::span<const std::int64_t> rows) {
  constexpr std::size_t kCellsWorthThreads = 1 << 17;
  const std::vector<const TypedColumn*> typed = table.typed(columns);
  std::vector<ColumnStatistics> all(columns.size());
  const bool are_all = std::ssize(rows) == table.rows->description().count &&
                       std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end();
  const std::vector<std::int64_t> sample = sample_among(rows);
  // Each thread holds a whole column twice.
  constexpr int kMostThreads = 4;
  const bool is_small = rows.size() * columns.size() < kCellsWorthThreads;
  const Pool pool({.workers = is_small ? 1 : std::min(Pool().workers(), kMostThreads)});
  pool.state().for_each_tile(std::ssize(columns), [&](std::int64_t i, int) {
    all[i] = gather_one(columns[i], *typed[i], {rows, are_all, sample}, table);
  });
  return all;
}

void fit_column(BoundColumn& column, const ColumnStatistics& statistics) {
  ColumnCoding& coding = column.coding;
  if (coding.kind != ColumnKind::category) {
    const auto& [decimal, order, format] = column.notation;
    coding.had_decimal_comma = decimal == Rows::Decimal::comma;
    if (order == DateOrder::day_first || order == DateOrder::month_first)
      coding.had_day_first = order == DateOrder::day_first;
    coding.date_format = format;
    coding.mean = statistics.mean;
    coding.deviation = deviation_of(statistics);
    coding.parts = statistics.parts;
    if (statistics.missing < statistics.rows)
      coding.range = {statistics.lowest, statistics.highest};
    return;
  }
  // Those of a single row go to the id for others, which is then trained too.
  coding.categories =
      coding.is_embedded
          ? commonest(statistics, kMostEmbeddedCategories, 2)
          : commonest(statistics, column.is_target ? kMostClasses + 1 : kMostCategories, 1);
  if (std::ssize(coding.categories) > kMostClasses) {
    fail<DataError>("the target {} has more than the limit of {} classes", in_quotes(coding.name),
                    with_commas(kMostClasses));
  }
  std::ranges::sort(coding.categories, {}, [&](const std::string& category) {
    const double number = coding.is_numbered ? read_number(category).first.value_or(-HUGE_VAL) : 0;
    return std::pair(number, std::string_view(category));
  });
}

}  // namespace covey::data
