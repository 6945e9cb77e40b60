#include "nn/cuts.h"

#include <algorithm>
#include <functional>

namespace covey::nn {

Cuts::Cuts(std::vector<RankedSample> samples) {
  std::ranges::stable_sort(samples, std::greater(), &RankedSample::score);
  Cut cut{};
  for (const auto& [score, is_positive, weight] : samples) {
    if (weight == 0) continue;
    if (cuts_.empty() || score != cut.threshold) cuts_.emplace_back();
    cut.threshold = score;
    (is_positive ? cut.hits : cut.misses) += weight;
    cuts_.back() = cut;
  }
}

double Cuts::roc_auc() const {
  Cut last{};
  double area = 0;
  for (const Cut& cut : cuts_) {
    area += (cut.misses - last.misses) * (cut.hits + last.hits) / 2;
    last = cut;
  }
  return area / (last.hits * last.misses);
}

double Cuts::average_precision() const {
  Cut last{};
  double area = 0;
  for (const Cut& cut : cuts_) {
    area += (cut.hits - last.hits) * cut.hits / (cut.hits + cut.misses);
    last = cut;
  }
  return area / last.hits;
}

}  // namespace covey::nn
