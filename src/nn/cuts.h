#pragma once

#include <vector>

namespace covey::nn {

struct RankedSample {
  float score;
  bool is_positive;
  float weight;
};

/// Each way of taking the samples from some score up for positive: the points of the ROC curve and
/// of the precision-recall curve. Equal scores make one point.
class Cuts {
 public:
  struct Cut {
    float threshold;
    /// The weights of the positive and of the other samples that it takes.
    double hits;
    double misses;
  };

  /// No score may be NaN.
  explicit Cuts(std::vector<RankedSample> samples);

  /// From the highest threshold down. The last takes all samples.
  const std::vector<Cut>& all() const { return cuts_; }

  /// NaN if there are not both kinds of sample, or no positive ones.
  double roc_auc() const;
  double average_precision() const;

 private:
  std::vector<Cut> cuts_;
};

}  // namespace covey::nn
