// Rows are put in the order of one feature. If that gives the target away, each row's target is
// nearly that of the row before it, whatever the shape of the relation.

#include "data/tables/leaks.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

/// How far neighbours may be apart, as a share of how far any two rows are.
constexpr double kLeakingShare = 0.01;
/// With fewer pairs of rows that differ in the target, chance could do as much.
constexpr double kFewestDifferences = 20;

/// How far the targets of two rows are apart: by 1 for another class, or by the square of the
/// distance between their ranks, which no outlier dominates.
class TargetDistance {
 public:
  TargetDistance(std::vector<double> targets, bool are_classes)
      : values_(std::move(targets)), are_classes_(are_classes) {
    std::map<double, double> counts;
    for (const double value : values_) ++counts[value];
    const auto rows = static_cast<double>(values_.size());
    std::map<double, double> ranks;
    double below = 0;
    double variance = 0;
    for (const auto& [value, count] : counts) {
      const double rank = ranks[value] = (below + count / 2) / rows;
      below += count;
      variance += count / rows * (rank - 0.5) * (rank - 0.5);
      differing_share -= count / rows * count / rows;
    }
    for (double& value : values_) value = ranks[value];
    usual = are_classes ? differing_share : 2 * variance;
    unavoidable = are_classes ? static_cast<double>(counts.size() - 1) : 0;
  }

  double operator()(std::size_t a, std::size_t b) const {
    const double distance = values_[a] - values_[b];
    return are_classes_ && distance != 0 ? 1 : distance * distance;
  }

  /// Of two rows at random: the chance that they differ, and their mean distance.
  double differing_share = 1;
  double usual = 0;
  /// The sum of distances along the rows, if they are in the order of the target itself.
  double unavoidable = 0;

 private:
  std::vector<double> values_;
  bool are_classes_;
};

bool gives_away(const std::vector<double>& values, bool are_categories,
                const TargetDistance& distance) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(values.size());
  for (const double value : values)
    order.emplace_back(std::isnan(value) ? HUGE_VAL : value, order.size());
  std::ranges::sort(order);
  double total = are_categories ? 0 : -distance.unavoidable;
  double pairs = 0;
  for (std::size_t i = 1; i < order.size(); ++i) {
    if (are_categories && order[i].first != order[i - 1].first) continue;
    total += distance(order[i].second, order[i - 1].second);
    ++pairs;
  }
  return 2 * pairs >= static_cast<double>(values.size()) &&
         pairs * distance.differing_share >= kFewestDifferences + 2 * distance.unavoidable &&
         total <= kLeakingShare * pairs * distance.usual;
}

}  // namespace

std::vector<std::string> describe_leaks(const ColumnRoles& roles,
                                        std::span<const ColumnStatistics> statistics) {
  constexpr std::size_t kMostTargets = 4;
  std::vector<std::string> warnings;
  // With one feature, that it tells the target is the point.
  if (roles.features.size() + roles.text.size() < 2 && !roles.image) return warnings;
  for (std::size_t t = 0; t < std::min(roles.targets.size(), kMostTargets); ++t) {
    const ColumnCoding& target = roles.targets[t].coding;
    const TargetDistance distance(statistics[roles.features.size() + t].sample,
                                  target.kind == ColumnKind::category);
    for (std::size_t i = 0; i < roles.features.size(); ++i) {
      const ColumnCoding& feature = roles.features[i].coding;
      if (!gives_away(statistics[i].sample, feature.kind == ColumnKind::category, distance))
        continue;
      warnings.push_back(fmt::format(
          "column {} gives the target {} away almost by itself; if it will not be known "
          "when you predict, list it in data.ignore",
          in_quotes(feature.name), in_quotes(target.name)));
    }
  }
  return warnings;
}

}  // namespace covey::data
