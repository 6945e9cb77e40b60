#include "report/influence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace covey::reporting {
namespace {

constexpr std::size_t kFewestRows = 4;

/// A row that is over, with its place less the mean place.
struct Placed {
  const Row* row;
  double place;
};

/// Rows that tie share the mean of their places.
std::vector<Placed> placed_rows(const Run& run) {
  std::vector<Placed> rows;
  for (const Row& row : run.rows) {
    if (row.status != "unfinished") rows.push_back({&row, 0});
  }
  const auto ties = [&](const Row& a, const Row& b) {
    return a.status == b.status && (a.status == "failed" || score_in(a.scores, run.metric) ==
                                                                score_in(b.scores, run.metric));
  };
  for (std::size_t first = 0, end = 1; first < rows.size(); first = end++) {
    while (end < rows.size() && ties(*rows[first].row, *rows[end].row)) ++end;
    for (std::size_t index = first; index < end; ++index)
      rows[index].place = (static_cast<double>(first + end) - static_cast<double>(rows.size())) / 2;
  }
  return rows;
}

/// The places of the rows, in a list for each value of `key`. Numbers that seldom repeat, as a
/// random search draws them, are gathered with their neighbours.
std::vector<std::vector<double>> places_by_value(const std::vector<Placed>& rows,
                                                 const std::string& key) {
  std::map<std::optional<std::string>, std::vector<double>> by_text;
  std::map<double, std::vector<double>> by_number;
  for (const auto& [row, place] : rows) {
    const auto found = row->settings.find(key);
    if (found == row->settings.end()) {
      by_text[std::nullopt].push_back(place);
    } else {
      const SettingValue& value = found->second;
      (value.number ? by_number[*value.number] : by_text[value.text]).push_back(place);
    }
  }
  const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(rows.size())));
  const std::size_t least = 2 * by_number.size() > rows.size() ? root : 1;
  std::vector<std::vector<double>> lists;
  for (const auto& [number, places] : by_number) {
    if (lists.empty() || lists.back().size() >= least) lists.emplace_back();
    lists.back().insert(lists.back().end(), places.begin(), places.end());
  }
  for (auto& [text, places] : by_text) lists.push_back(std::move(places));
  return lists;
}

}  // namespace

std::vector<Influence> influences_in(const Run& run) {
  const std::vector<Placed> rows = placed_rows(run);
  double total = 0;
  for (const Placed& each : rows) total += each.place * each.place;
  std::vector<Influence> influences;
  if (rows.size() < kFewestRows || total == 0) return influences;
  for (const std::string& key : run.setting_keys) {
    const std::vector<std::vector<double>> lists = places_by_value(rows, key);
    if (lists.size() < 2 || lists.size() == rows.size()) continue;
    double within = total;
    for (const std::vector<double>& places : lists) {
      const double sum = std::accumulate(places.begin(), places.end(), 0.0);
      within -= sum * sum / static_cast<double>(places.size());
    }
    const double unexplained = within / static_cast<double>(rows.size() - lists.size()) /
                               (total / static_cast<double>(rows.size() - 1));
    influences.push_back({key, std::clamp(1 - unexplained, 0.0, 1.0)});
  }
  std::ranges::stable_sort(influences, std::greater(), &Influence::share);
  return influences;
}

}  // namespace covey::reporting
